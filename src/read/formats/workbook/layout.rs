//! What a workbook's XML says that `calamine` passes over: which rows are hidden, and whether formulas were calculated.

use std::io::{BufReader, Cursor};
use std::sync::Arc;

use quick_xml::events::{BytesStart, Event};

pub(super) type Archive = zip::ZipArchive<Cursor<Arc<[u8]>>>;

/// Visits the elements of a part that have this name. A part that is damaged is left to `calamine` to report.
fn each_element(archive: &mut Archive, part: &str, name: &str, mut visit: impl FnMut(&BytesStart)) {
    let Ok(part) = archive.by_name(part) else { return };
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new());
    loop {
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(element) | Event::Empty(element)) if element.local_name().as_ref() == name => {
                visit(&element)
            }
            Ok(Event::Eof) | Err(_) => return,
            Ok(_) => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok()?.into_owned())
}

fn is_set(element: &BytesStart, name: &str) -> bool {
    attribute(element, name).is_some_and(|value| value == "1" || value == "true")
}

/// Whether its writer asks for every formula to be calculated on opening, as libraries do that cannot calculate.
pub(super) fn is_uncalculated(archive: &mut Archive) -> bool {
    let mut asks = false;
    each_element(archive, "xl/workbook.xml", "calcPr", |element| asks = is_set(element, "fullCalcOnLoad"));
    asks
}

/// The numbers of a sheet's hidden rows, from 1 and in order. A filter hides rows in the same way.
pub(super) fn hidden_rows(archive: &mut Archive, sheet: &str) -> Vec<u64> {
    let (mut id, mut target, mut hidden, mut row) = (None, None, Vec::new(), 0u64);
    each_element(archive, "xl/workbook.xml", "sheet", |element| {
        if attribute(element, "name").is_some_and(|name| name == sheet) {
            id = attribute(element, "id");
        }
    });
    each_element(archive, "xl/_rels/workbook.xml.rels", "Relationship", |element| {
        if attribute(element, "Id") == id {
            target = attribute(element, "Target");
        }
    });
    let Some(target) = target else { return hidden };
    let part = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), str::to_owned);
    each_element(archive, &part, "row", |element| {
        row = attribute(element, "r").and_then(|number| number.parse().ok()).unwrap_or(row.saturating_add(1));
        hidden.extend(is_set(element, "hidden").then_some(row));
    });
    hidden.sort_unstable();
    hidden
}
