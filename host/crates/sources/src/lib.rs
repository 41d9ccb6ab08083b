//! Turns a source and its dependencies into immutable in-memory files.
