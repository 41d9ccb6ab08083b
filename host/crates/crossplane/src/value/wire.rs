//! Reads the bytes of a `Struct`, a `ListValue` and a `Value`.
//!
//! It takes what a protobuf encoder writes for these three messages, and no more: an unknown field, or
//! a singular one given twice, is malformed. So whoever decodes the same bytes later sees the same value.

use std::fmt;

use super::{Items, List, Map, Value};

/// How many maps and lists may lie inside one another, the outermost included.
pub const MAX_DEPTH: usize = 256;

/// A field's number and wire type, as its first byte holds them.
pub(super) mod tag {
    /// `Struct.fields` and `ListValue.values`.
    pub const ELEMENT: u8 = 1 << 3 | 2;
    pub const KEY: u8 = 1 << 3 | 2;
    pub const VALUE: u8 = 2 << 3 | 2;

    pub const NULL: u8 = 1 << 3;
    pub const NUMBER: u8 = 2 << 3 | 1;
    pub const STRING: u8 = 3 << 3 | 2;
    pub const BOOL: u8 = 4 << 3;
    pub const MAP: u8 = 5 << 3 | 2;
    pub const LIST: u8 = 6 << 3 | 2;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    Encoding,
    Text,
    TooDeep,
}

impl fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encoding => formatter.write_str("it is not a valid protobuf Struct"),
            Self::Text => formatter.write_str("it holds a string that is not UTF-8"),
            Self::TooDeep => write!(formatter, "it is nested more than {MAX_DEPTH} deep"),
        }
    }
}

impl std::error::Error for Malformed {}

pub(super) fn check_map(mut bytes: &[u8], depth_left: usize) -> Result<(), Malformed> {
    let depth_left = depth_left.checked_sub(1).ok_or(Malformed::TooDeep)?;
    while !bytes.is_empty() {
        let (key, value) = entry(element(&mut bytes)?)?;
        check_text(key)?;
        check_value(value, depth_left)?;
    }
    Ok(())
}

pub(super) fn check_list(mut bytes: &[u8], depth_left: usize) -> Result<(), Malformed> {
    let depth_left = depth_left.checked_sub(1).ok_or(Malformed::TooDeep)?;
    while !bytes.is_empty() {
        check_value(element(&mut bytes)?, depth_left)?;
    }
    Ok(())
}

fn check_value(bytes: &[u8], depth_left: usize) -> Result<(), Malformed> {
    match kind(bytes)? {
        Kind::Null | Kind::Bool(_) | Kind::Number(_) => Ok(()),
        Kind::String(bytes) => check_text(bytes),
        Kind::List(bytes) => check_list(bytes, depth_left),
        Kind::Map(bytes) => check_map(bytes, depth_left),
    }
}

fn check_text(bytes: &[u8]) -> Result<(), Malformed> {
    // Nearly all text is short and ASCII, for which this test is several times quicker.
    if bytes.is_ascii() || str::from_utf8(bytes).is_ok() { Ok(()) } else { Err(Malformed::Text) }
}

pub(super) fn find<'a>(map: &'a [u8], wanted: &str) -> Option<Value<'a>> {
    let (_, found) = raw_entries(map).filter(|(key, _)| *key == wanted.as_bytes()).last()?;
    value(found)
}

pub(super) fn entries(map: &[u8]) -> impl Iterator<Item = (&str, Value<'_>)> {
    raw_entries(map).map_while(|(key, bytes)| Some((str::from_utf8(key).ok()?, value(bytes)?)))
}

pub(super) fn items(list: &[u8]) -> impl Iterator<Item = Value<'_>> {
    elements(list).map_while(value)
}

/// The encoded entries that have another key.
pub(super) fn elements_except<'a>(map: &'a [u8], key: &str) -> impl Iterator<Item = &'a [u8]> {
    elements(map).filter(move |bytes| entry(bytes).is_ok_and(|(found, _)| found != key.as_bytes()))
}

pub(super) fn is_all_text(map: &[u8]) -> bool {
    raw_entries(map).all(|(_, value)| value.first() == Some(&tag::STRING))
}

fn raw_entries(map: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    elements(map).map_while(|bytes| entry(bytes).ok())
}

fn elements(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || element(&mut bytes).ok())
}

fn value(bytes: &[u8]) -> Option<Value<'_>> {
    Some(match kind(bytes).ok()? {
        Kind::Null => Value::Null,
        Kind::Bool(flag) => Value::Bool(flag),
        Kind::Number(number) => Value::Number(number),
        Kind::String(bytes) => Value::String(str::from_utf8(bytes).ok()?),
        Kind::List(bytes) => Value::List(List(Items::Encoded(bytes))),
        Kind::Map(bytes) => Value::Map(Map::trusted(bytes)),
    })
}

enum Kind<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(&'a [u8]),
    List(&'a [u8]),
    Map(&'a [u8]),
}

#[inline(always)]
fn kind(mut bytes: &[u8]) -> Result<Kind<'_>, Malformed> {
    let bytes = &mut bytes;
    let kind = match bytes.split_off_first().copied() {
        None => Kind::Null,
        Some(tag::NULL) => varint(bytes).map(|_| Kind::Null)?,
        Some(tag::BOOL) => Kind::Bool(varint(bytes)? != 0),
        Some(tag::NUMBER) => {
            let (number, rest) = bytes.split_first_chunk().ok_or(Malformed::Encoding)?;
            *bytes = rest;
            Kind::Number(f64::from_le_bytes(*number))
        }
        Some(tag::STRING) => Kind::String(delimited(bytes)?),
        Some(tag::LIST) => Kind::List(delimited(bytes)?),
        Some(tag::MAP) => Kind::Map(delimited(bytes)?),
        Some(_) => return Err(Malformed::Encoding),
    };
    if bytes.is_empty() { Ok(kind) } else { Err(Malformed::Encoding) }
}

/// The key and the value of one entry of a map. Either may be left out, and either may come first.
#[inline(always)]
fn entry(mut bytes: &[u8]) -> Result<(&[u8], &[u8]), Malformed> {
    // Nearly every entry is a short key, and then a short value.
    if let [tag::KEY, key_length @ ..0x80, rest @ ..] = bytes
        && let Some((key, [tag::VALUE, length @ ..0x80, value @ ..])) =
            rest.split_at_checked(usize::from(*key_length))
        && value.len() == usize::from(*length)
    {
        return Ok((key, value));
    }
    let (mut key, mut value) = (None, None);
    while let Some(&tag) = bytes.split_off_first() {
        match tag {
            tag::KEY if key.is_none() => key = Some(delimited(&mut bytes)?),
            tag::VALUE if value.is_none() => value = Some(delimited(&mut bytes)?),
            _ => return Err(Malformed::Encoding),
        }
    }
    Ok((key.unwrap_or_default(), value.unwrap_or_default()))
}

#[inline]
fn element<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    match bytes.split_off_first() {
        Some(&tag::ELEMENT) => delimited(bytes),
        _ => Err(Malformed::Encoding),
    }
}

#[inline]
fn delimited<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    let length = usize::try_from(varint(bytes)?).map_err(|_| Malformed::Encoding)?;
    bytes.split_off(..length).ok_or(Malformed::Encoding)
}

/// At most five bytes, which is enough for any length, boolean or null.
#[inline]
fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first().ok_or(Malformed::Encoding)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Malformed::Encoding)
}
