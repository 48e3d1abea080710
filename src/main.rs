//! The `calibrate` command.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, which tells the command when memory runs out. Rust alone would abort.
struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        calibrate::cmd::out_of_memory();
    }
    memory
}

// SAFETY: every call goes to `System` unchanged, and `out_of_memory` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

fn main() -> std::process::ExitCode {
    calibrate::cmd::run(std::env::args_os()).into()
}
