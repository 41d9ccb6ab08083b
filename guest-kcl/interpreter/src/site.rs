//! Where an instance's config was written, so that an error can point at the entry at fault.

use kcl_diagnostic::Place;
use kcl_ir::{Entry, EntryKey};
use kcl_value::Key;

/// Looking up each key's place is O(n²), so larger configs use the place of the whole config.
const MAX_SEARCHED: usize = 32;

#[derive(Clone, Copy)]
pub struct Site {
    pub place: Place,
    /// Empty unless the config was written right after the schema's name.
    pub entries: &'static [Entry],
}

impl Site {
    /// The place of the key's value, or else that of the whole config.
    pub fn of(&self, wanted: &Key) -> Place {
        let span = self.entries.iter().take(MAX_SEARCHED).find_map(|entry| match entry {
            Entry::KeyValue(entry) => match &entry.key {
                EntryKey::Unread(key) | EntryKey::Quoted(key, _) | EntryKey::Bare(key, _) => {
                    (key == wanted).then_some(entry.value.span)
                }
                EntryKey::Computed(_) => None,
            },
            Entry::Unpack(_) | Entry::If { .. } => None,
        });
        Place { span: span.unwrap_or(self.place.span), ..self.place }
    }
}

impl From<Place> for Site {
    fn from(place: Place) -> Site {
        Site { place, entries: &[] }
    }
}
