//! Runs jobs on every core, or in turn without the feature `parallel`.

use std::sync::Mutex;

/// Each item's result, in order. Rayon's iterators are compiled anew for every use, which is worth it only for tiny jobs.
pub fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, job: impl Fn(I) -> T + Sync) -> Vec<T> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_index(slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().expect("it has one job");
        *result = item.take().map(&job);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// The same for jobs that may have no result.
pub fn filter_map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, job: impl Fn(I) -> Option<T> + Sync) -> Vec<T> {
    map(items, job).into_iter().flatten().collect()
}

/// The same for jobs that may fail. The error is that of the first item, whichever thread meets one first.
pub fn try_map<I: Send, T: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    map(items, job).into_iter().collect()
}

fn for_each_index(count: usize, job: &(dyn Fn(usize) + Sync)) {
    #[cfg(feature = "parallel")]
    rayon::iter::ParallelIterator::for_each(rayon::iter::IntoParallelIterator::into_par_iter(0..count), job);
    #[cfg(not(feature = "parallel"))]
    (0..count).for_each(job);
}
