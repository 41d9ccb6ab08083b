//! KCL's values.
//!
//! Lists and dicts are shared mutable cells, because programs can observe aliasing. A cell may
//! still be protobuf bytes, or a copy that has not been made yet, and only this crate can tell.

mod collection;
mod compare;
mod copy;
mod deferred;
mod depth;
mod dict;
mod display;
mod edit;
mod encoded;
mod entries;
mod function;
mod instance;
mod key;
mod list;
mod quantity;
mod request_keys;
mod text;
mod value;
mod wire;

pub use depth::Depth;
pub use dict::Dict;
pub use display::float_text;
pub use edit::{Edit, Operator};
pub use encoded::{Input, Inputs, decode_input};
pub use entries::{Entries, Entry};
pub use function::{CallArguments, Callable, Function};
pub use instance::{Instance, SchemaType};
pub use key::Key;
pub use list::List;
pub use quantity::Quantity;
pub use text::Str;
pub use value::Value;
