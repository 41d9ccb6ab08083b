//! Where function-kcl's releases differ from the default, and which of those places a run has met.

mod table;

use std::cell::RefCell;

use kcl_diagnostic::Place;

pub use table::Switch;

/// The most differences that one run lists.
pub const MAX_DIFFERENCES: usize = 64;

/// The `compatibility` of `wit/evaluator.wit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compatibility {
    /// KCL 0.13.2, less its bugs.
    #[default]
    None,
    /// function-kcl v0.12.2 and earlier, which have KCL 0.12.3 or older.
    UpToV0122,
    /// function-kcl v0.12.3, which has KCL 0.12.5.
    V0123,
}

impl Compatibility {
    #[inline]
    pub fn has(self, switch: Switch) -> bool {
        switch.releases().contains(&self)
    }
}

/// A point at which a run could have got another value from an older release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub switch: Switch,
    /// None for a switch that is met while the request is read or the result is written.
    pub place: Option<Place>,
}

/// A handle to a run's switches, as seen from one place in the program. The default lists nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Switches {
    pub compatibility: Compatibility,
    met: Option<&'static RefCell<Vec<Difference>>>,
    place: Option<Place>,
}

impl Switches {
    /// The list is leaked, as a run's code is, so that the handle can be copied freely.
    pub fn new(compatibility: Compatibility) -> Switches {
        let met = (compatibility == Compatibility::None).then(|| &*Box::leak(Box::default()));
        Switches { compatibility, met, place: None }
    }

    #[must_use]
    #[inline]
    pub fn at(self, place: Place) -> Switches {
        Switches { place: Some(place), ..self }
    }

    /// Returns whether the switch is on. With no release declared, it lists the difference, so call
    /// it only where the answer changes a value.
    #[cold]
    pub fn meet(&self, switch: Switch) -> bool {
        if let Some(met) = self.met {
            let (mut met, difference) = (met.borrow_mut(), Difference { switch, place: self.place });
            // Each switch's first place is always recorded, so that every affected release is named.
            let has_room = met.len() < MAX_DIFFERENCES - Switch::ALL.len()
                || met.iter().all(|known| known.switch != switch);
            if has_room && !met.contains(&difference) {
                met.push(difference);
            }
        }
        self.compatibility.has(switch)
    }

    /// In the order in which they were met.
    pub fn take_differences(&self) -> Vec<Difference> {
        self.met.map(RefCell::take).unwrap_or_default()
    }
}

#[test]
fn the_list_is_bounded_and_still_names_every_switch() {
    let switches = Switches::new(Compatibility::None);
    for &switch in Switch::ALL {
        (0..100).for_each(|unit| assert!(!switches.at(Place { unit, ..Place::default() }).meet(switch)));
    }
    let differences = switches.take_differences();
    assert!(differences.len() <= MAX_DIFFERENCES);
    assert!(Switch::ALL.iter().all(|&switch| differences.iter().any(|met| met.switch == switch)));
}
