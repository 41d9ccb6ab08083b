//! The host's protobuf walker and Crossplane's rules, on a hostile request and a hostile guest's output.
//!
//! The input is two bytes of length, a request of that length, and then the output.
#![no_main]

use std::sync::Arc;

use fkw_crossplane::value::{Map, Value, to_json};
use fkw_crossplane::{Call, Request, Settings};

/// Whatever is accepted reads the same after it has been decoded and written again.
fn check_round_trip(bytes: &[u8]) {
    let Ok(mut map) = Map::parse(bytes) else { return };
    let before = to_json(Value::Map(map.clone()));
    map.entries_mut();
    assert_eq!(to_json(Value::Map(Map::parse(&map.encode()).unwrap())), before);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((length, bytes)) = bytes.split_first_chunk() else { return };
    let (request, output) = bytes.split_at(bytes.len().min(u16::from_le_bytes(*length).into()));
    check_round_trip(output);

    let Ok(request) = Request::decode(request.to_vec().into()) else { return };
    request.tenant();
    let settings = Settings { default_source: "/src".into(), ..Settings::default() };
    let Ok(call) = Call::new(Arc::new(request), Arc::new(settings)) else { return };
    call.option("resource_list", true, &mut |_| 0);

    // Every resource in the response is well formed, unless it came with the request and was not touched.
    let earlier = call.request().message().desired.clone().unwrap_or_default();
    let desired = call.answer(output).response.desired.unwrap_or_default();
    let resources = desired.resources.iter().map(|(name, resource)| (earlier.resources.get(name), resource));
    for (before, resource) in resources.chain(desired.composite.iter().map(|xr| (None, xr))) {
        if before.is_none_or(|before| before.body() != resource.body()) {
            Map::parse(resource.body()).unwrap();
        }
    }
});
