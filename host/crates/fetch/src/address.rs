//! Sorts IP addresses by who can reach them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Ordered: a request that may reach one scope may also reach those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Public,
    /// Any other special range. A cluster's own registry lives here.
    Private,
    /// The pod itself, its link, and the clouds' metadata services.
    Local,
}

/// Networks, each with the length of its prefix.
const LOCAL_V4: [([u8; 4], u32); 6] = [
    ([0, 0, 0, 0], 8),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    // The metadata services of Alibaba, Azure and Oracle.
    ([100, 100, 100, 200], 32),
    ([168, 63, 129, 16], 32),
    ([192, 0, 0, 192], 32),
];

/// IANA's special-purpose ranges, multicast and the reserved rest.
const PRIVATE_V4: [([u8; 4], u32); 12] = [
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
    // GKE gives Services addresses from this range, which looks public.
    ([34, 118, 224, 0], 20),
];

impl Scope {
    pub fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(v4) => Self::of_v4(v4.to_bits()),
            IpAddr::V6(v6) => Self::of_v6(v6),
        }
    }

    fn of_v4(bits: u32) -> Self {
        let holds = |(network, length): &([u8; 4], u32)| {
            (Ipv4Addr::from(*network).to_bits() ^ bits).leading_zeros() >= *length
        };
        if LOCAL_V4.iter().any(holds) {
            Self::Local
        } else if PRIVATE_V4.iter().any(holds) {
            Self::Private
        } else {
            Self::Public
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let embedded = |shift: u32| Self::of_v4((address.to_bits() >> shift) as u32);
        match address.segments() {
            // An IPv4 address inside: mapped, through NAT64, or through 6to4.
            [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => embedded(0),
            [0x2002, ..] => embedded(80),
            // The same, in forms that are never public. The first covers `::` and `::1`.
            [0, 0, 0, 0, 0, 0, ..] | [0, 0, 0, 0, 0xffff, 0, ..] | [0x64, 0xff9b, 1, ..] => {
                embedded(0).max(Self::Private)
            }
            // Link-local, and the metadata services of Amazon and Google.
            [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Self::Local,
            // Protocol assignments such as Teredo, and the two ranges for documentation.
            [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Private,
        }
    }
}

#[test]
fn an_address_has_its_scope_however_it_is_written() {
    let local = "127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 168.63.129.16 :: ::1 \
        fe80::1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 64:ff9b:1::7f00:1 2002:7f00:1:: \
        fd00:ec2::254 fd20:ce::254";
    let private = "10.0.0.1 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255 192.0.0.1 192.0.2.1 \
        192.88.99.1 192.168.1.1 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 \
        34.118.224.1 34.118.239.255 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::808:808 ::8.8.8.8 2002:a00:1:: \
        fd12::1 fec0::1 ff02::1 100::1 2001::1 2001:db8::1 3fff::1 5f00::1";
    let public = "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
        168.63.129.17 198.20.0.0 223.255.255.255 34.118.223.255 34.118.240.0 ::ffff:8.8.8.8 64:ff9b::808:808 \
        2002:808:808:: 2001:200::1 2606:4700::1111";
    for (addresses, scope) in [(local, Scope::Local), (private, Scope::Private), (public, Scope::Public)] {
        for address in addresses.split_whitespace() {
            assert_eq!(Scope::of(address.parse().unwrap()), scope, "{address}");
        }
    }
}
