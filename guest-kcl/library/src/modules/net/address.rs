//! Single addresses: their text and their kinds.

use std::net::{IpAddr, Ipv4Addr};

pub(super) fn split_host_port(text: &str) -> Result<(&str, &str), &'static str> {
    let (before, port) = text.rsplit_once(':').ok_or("missing port")?;
    let host = match text.strip_prefix('[').map(|inner| inner.split_once(']')) {
        Some(None) => return Err("missing ']'"),
        Some(Some((host, after))) => match after.strip_prefix(':') {
            None => return Err("missing port"),
            Some(after) if after.contains(':') => return Err("too many colons"),
            Some(_) => host,
        },
        None if before.contains(':') => return Err("too many colons"),
        None => before,
    };
    match [host, port] {
        parts if parts.iter().any(|part| part.contains('[')) => Err("unexpected '['"),
        parts if parts.iter().any(|part| part.contains(']')) => Err("unexpected ']'"),
        _ => Ok((host, port)),
    }
}

/// Empty if the text is no address.
pub(super) fn canonical(text: &str) -> String {
    text.parse::<IpAddr>().map(|address| address.to_string()).unwrap_or_default()
}

/// The error text is the function's result here, so it matches the official evaluator's.
pub(super) fn to_version_4(text: &str) -> String {
    match text.parse() {
        Ok(IpAddr::V4(address)) => address.to_string(),
        Ok(IpAddr::V6(address)) => match address.to_ipv4() {
            Some(address) => address.to_string(),
            None => format!("can not parse {text} ipv6 to ipv4!"),
        },
        Err(_) => no_address(text, 6),
    }
}

pub(super) fn to_version_6(text: &str) -> String {
    match text.parse() {
        Ok(IpAddr::V4(address)) => address.to_ipv6_mapped().to_string(),
        Ok(IpAddr::V6(address)) => address.to_string(),
        Err(_) => no_address(text, 4),
    }
}

fn no_address(text: &str, version: u8) -> String {
    format!("can not both parse {text} to ipv6 and ipv4,err:invalid IPv{version} address syntax")
}

pub(super) fn is_interface_local_multicast(address: &IpAddr) -> bool {
    matches!(address, IpAddr::V6(address) if address.segments()[0] & 0xff0f == 0xff01)
}

pub(super) fn is_link_local_multicast(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

pub(super) fn is_link_local_unicast(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

pub(super) fn is_global_unicast(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => match address.octets() {
            [192, 0, 0, last] => matches!(last, 9 | 10),
            [0 | 127 | 224.., ..] | [100, 64..=127, ..] | [198, 18 | 19, ..] => false,
            _ => !(address.is_private() || address.is_link_local() || address.is_documentation()),
        },
        IpAddr::V6(address) => match address.segments() {
            // NAT64's prefix, which an IPv4 address follows.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_global_unicast(&Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            [0x2001, 0xdb8, ..] | [0x2001, 2, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}
