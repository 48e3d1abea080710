//! How deeply a Parquet file's columns are nested. The `parquet` crate recurses on that with no limit, so it is read
//! from the footer first. The footer is in Thrift's compact protocol.

use crate::error::Error;
use crate::limits;

/// The numbers of `FileMetaData.schema` and `SchemaElement.num_children`.
const SCHEMA: u64 = 2;
const CHILDREN: u64 = 5;

// The kinds of value that a footer has.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// The error for a file whose footer, or anything that it points to, makes no sense.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("the Parquet file cannot be read: {cause}")).with_remedy("Write it again.")
}

/// `None` if the footer is damaged.
pub(super) fn nesting(file: &[u8]) -> Option<usize> {
    let (rest, end) = file.split_last_chunk::<8>()?;
    let length = u32::from_le_bytes(*end.first_chunk()?) as usize;
    let (mut footer, mut deepest) = (Thrift(&rest[rest.len().checked_sub(length)?..]), 0);
    footer.fields(&mut |footer, field, kind| {
        if field != SCHEMA {
            return footer.skip(kind, 0);
        }
        // The tree is listed depth first. These are the children that each open group still lacks.
        let mut open = Vec::new();
        for _ in 0..footer.list()?.0 {
            let mut children = 0;
            footer.fields(&mut |element, field, kind| match field {
                CHILDREN => element.varint().map(|zigzag| children = zigzag / 2),
                _ => element.skip(kind, 0),
            })?;
            open.last_mut().into_iter().for_each(|lacking| *lacking -= 1);
            open.push(children);
            deepest = deepest.max(open.len() - 1);
            while open.pop_if(|lacking| *lacking == 0).is_some() {}
        }
        Some(())
    })?;
    Some(deepest)
}

struct Thrift<'f>(&'f [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// A list's length, and the kind of its items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let byte = self.byte()?;
        Some((if byte >> 4 == 0xf { self.varint()? } else { (byte >> 4).into() }, byte & 0xf))
    }

    /// Visits a struct's fields, by number and kind. `visit` must read or skip each.
    fn fields(&mut self, visit: &mut dyn FnMut(&mut Self, u64, u8) -> Option<()>) -> Option<()> {
        let mut field = 0u64;
        loop {
            let byte = self.byte()?;
            field = match byte {
                0 => return Some(()),
                1..=0xf => self.varint()? / 2,
                _ => field.checked_add((byte >> 4).into())?,
            };
            visit(self, field, byte & 0xf)?;
        }
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let length = match kind {
            _ if depth > limits::DATA_NESTING => return None,
            TRUE | FALSE => 0,
            BYTE => 1,
            I16..=I64 => return self.varint().map(drop),
            DOUBLE => 8,
            BINARY => self.varint()? as usize,
            LIST => {
                // In a list, a flag takes a byte of its own.
                let (count, item) = self.list()?;
                return (0..count).try_for_each(|_| self.skip(item.max(BYTE), depth + 1));
            }
            STRUCT => return self.fields(&mut |inner, _, kind| inner.skip(kind, depth + 1)),
            _ => return None,
        };
        self.0.split_off(..length).map(drop)
    }
}
