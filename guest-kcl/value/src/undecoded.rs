//! The bytes that a list or a dict holds until it is first looked at.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::encoded::Encoded;

#[derive(Default)]
pub(crate) struct Undecoded {
    /// Whether `encoded` is there. Every use of a cell asks, so asking is one load.
    is_present: Cell<bool>,
    encoded: RefCell<Option<Rc<Encoded>>>,
}

impl Undecoded {
    pub fn new(encoded: Rc<Encoded>) -> Undecoded {
        Undecoded { is_present: Cell::new(true), encoded: RefCell::new(Some(encoded)) }
    }

    #[inline]
    pub fn is_present(&self) -> bool {
        self.is_present.get()
    }

    #[inline]
    pub fn get(&self) -> Option<Rc<Encoded>> {
        if self.is_present() { self.encoded.borrow().clone() } else { None }
    }

    pub fn take(&self) -> Option<Rc<Encoded>> {
        self.is_present.set(false);
        self.encoded.take()
    }
}
