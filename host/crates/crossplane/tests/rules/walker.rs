//! Seeded properties of the protobuf walker, with prost as the independent decoder.

use fastrand::Rng;
use fkw_crossplane::value::{MAX_DEPTH, Malformed, Map, Value, to_json};
use prost::Message;
use prost::encoding::encode_varint;
use prost_types::value::Kind;
use serde_json::{Value as Json, json};

use crate::support::*;

fn random_text(rng: &mut Rng) -> String {
    // Lengths on both sides of where a varint grows.
    let length = rng.choice([0, 1, 1, 1, 2, 2, 5, 120, 130, 17_000]).unwrap() * usize::from(rng.u8(..8) > 0);
    rng.choice(["a", "b", "é", "\0"]).unwrap().repeat(length)
}

fn random_map(rng: &mut Rng, depth: u32) -> Json {
    (0..rng.usize(..5)).map(|_| (random_text(rng), random_value(rng, depth))).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Json {
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => Json::Null,
        1 => rng.bool().into(),
        2 => rng.i32(..).into(),
        3 => (f64::from(rng.i16(..)) + 0.5).into(),
        4 => random_text(rng).into(),
        5 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => random_map(rng, depth - 1),
    }
}

fn as_prost_reads(bytes: &[u8]) -> Json {
    fn convert(kind: Option<Kind>) -> Json {
        match kind {
            None | Some(Kind::NullValue(_)) => Json::Null,
            Some(Kind::BoolValue(flag)) => flag.into(),
            Some(Kind::NumberValue(number)) => to_json(Value::Number(number)),
            Some(Kind::StringValue(text)) => text.into(),
            Some(Kind::ListValue(list)) => list.values.into_iter().map(|item| convert(item.kind)).collect(),
            Some(Kind::StructValue(map)) => {
                map.fields.into_iter().map(|(key, it)| (key, convert(it.kind))).collect()
            }
        }
    }
    convert(Some(Kind::StructValue(prost_types::Struct::decode(bytes).unwrap())))
}

/// Decodes some parts, and leaves others as bytes.
fn decode_partly(map: &mut Map<'_>, rng: &mut Rng) {
    for value in map.entries_mut().values_mut() {
        match value {
            Value::Map(map) if rng.bool() => decode_partly(map, rng),
            Value::List(list) if rng.bool() => *list = list.clone().into_items().into(),
            _ => {}
        }
    }
}

#[test]
fn it_reads_what_prost_writes_and_writes_what_prost_reads() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let json = random_map(rng, 4);
        let ours = encode(json.clone());
        assert_eq!(as_prost_reads(&ours), json, "seed {seed}");

        let theirs = prost_types::Struct::decode(ours).unwrap().encode_to_vec();
        assert_eq!(decode(&theirs), json, "seed {seed}");
        let mut map = Map::parse(&theirs).unwrap();
        decode_partly(&mut map, rng);
        assert_eq!(as_prost_reads(&map.encode()), json, "seed {seed}");
    }
}

#[test]
fn damaged_bytes_are_refused_or_read_as_prost_reads_them() {
    let sample = encode(json!({"a": [1, true, null, "é", {"b": {}}], "b": {"a": "text", "c": []}, "": 0.5}));
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = sample.to_vec();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..bytes.len());
            match rng.u8(..4) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, rng.u8(..)),
                2 => bytes[at] = sample[rng.usize(..sample.len())],
                _ => bytes[at] ^= 1 << rng.u8(..8),
            }
        }
        match Map::parse(&bytes) {
            Ok(map) => {
                assert_eq!(to_json(Value::Map(map)), as_prost_reads(&bytes), "seed {seed}");
                accepted += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} accepted, {refused} refused");
}

#[test]
fn of_two_entries_with_one_key_the_later_counts() {
    let bytes = [encode(json!({"a": "first"})), encode(json!({"a": "second"}))].concat();
    assert_eq!(Map::parse(&bytes).unwrap().text(&["a"]), "second");
    assert_eq!(decode(&bytes), json!({"a": "second"}));
}

/// Maps inside one another, each under the empty key.
fn nested(depth: usize) -> Vec<u8> {
    let mut reversed = Vec::new();
    for tag in [0x2a, 0x12, 0x0a].repeat(depth - 1) {
        let mut header = vec![tag];
        encode_varint(reversed.len() as u64, &mut header);
        reversed.extend(header.into_iter().rev());
    }
    reversed.into_iter().rev().collect()
}

#[test]
fn depth_is_bounded() {
    assert!(Map::parse(&nested(MAX_DEPTH)).is_ok());
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert_eq!(Map::parse(&nested(depth)).unwrap_err(), Malformed::TooDeep);
    }
}

#[test]
fn the_deepest_document_can_be_merged_and_written() {
    let document = nested(MAX_DEPTH);
    // The innermost map gets a leaf, or else a patch would ignore it all.
    let mut json = decode(&document);
    (1..MAX_DEPTH).fold(&mut json, |map, _| &mut map[""])["leaf"] = true.into();
    let mut output = Vec::new();
    let mut value = Vec::new();
    prost::encoding::bytes::encode(5, &encode(json.clone()), &mut value);
    prost::encoding::bytes::encode(1, &value, &mut output);
    let response = call(&request("XR")).unwrap().answer(&output).response;
    assert_eq!(decode(composite(&response).body())[""], json[""]);
}

#[test]
fn edits_to_encoded_bytes_give_what_they_give_on_a_decoded_map() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut json = random_map(rng, 1);
        let bytes = encode(json.clone());
        let mut map = Map::parse(&bytes).unwrap();
        for _ in 0..rng.usize(1..4) {
            let (key, text) = (rng.choice(["", "a", "b"]).unwrap(), rng.bool().then_some("new"));
            map.set(key, text.map(Value::String));
            let fields = json.as_object_mut().unwrap();
            match text {
                Some(text) => fields.insert(key.to_owned(), text.into()),
                None => fields.remove(key),
            };
            assert_eq!(map.is_empty(), fields.is_empty(), "seed {seed}");
            assert_eq!(map.get("a").map(to_json).as_ref(), json.get("a"), "seed {seed}");
            assert_eq!(as_prost_reads(&map.encode()), json, "seed {seed}");
            assert_eq!(to_json(Value::Map(map.clone())), json, "seed {seed}");
        }
    }
}
