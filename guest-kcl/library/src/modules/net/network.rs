//! Blocks of addresses in CIDR notation.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The error text is worded to follow a function's name.
pub(super) type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub(super) struct Network {
    start: u128,
    /// The length of an address: 32 or 128.
    bits: u32,
    prefix: u32,
}

impl Network {
    /// A lone address is a block of one.
    pub fn parse(text: &str) -> Outcome<Network> {
        let (address, prefix) =
            text.rsplit_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
        let (start, bits) = match address.parse() {
            Ok(IpAddr::V4(address)) => (address.to_bits().into(), Ipv4Addr::BITS),
            Ok(IpAddr::V6(address)) => (address.to_bits(), Ipv6Addr::BITS),
            Err(error) => return Err(format!("couldn't parse address in network: {error}")),
        };
        let prefix = prefix
            .map_or(Ok(bits), str::parse)
            .map_err(|error| format!("couldn't parse length in network: {error}"))?;
        if prefix > bits {
            let version = version(bits);
            return Err(format!(
                "invalid length for network: Network length {prefix} is too long for Ipv{version} \
                 (maximum: {bits})"
            ));
        }
        let network = Network { start, bits, prefix };
        if start & network.last_host() == 0 {
            Ok(network)
        } else {
            Err("host part of address was not zero".into())
        }
    }

    pub fn first(self) -> IpAddr {
        self.address(0)
    }

    pub fn prefix(self) -> u32 {
        self.prefix
    }

    /// An IPv6 block holds the IPv4 addresses that map into it.
    pub fn contains(self, address: IpAddr) -> bool {
        let number = match (address, self.is_version_4()) {
            (IpAddr::V4(address), true) => address.to_bits().into(),
            (IpAddr::V4(address), false) => address.to_ipv6_mapped().to_bits(),
            (IpAddr::V6(address), false) => address.to_bits(),
            (IpAddr::V6(_), true) => return false,
        };
        number & !self.last_host() == self.start
    }

    /// A negative number counts from the end.
    pub fn host(self, number: i64) -> Outcome<IpAddr> {
        let offset = match u128::try_from(number) {
            Ok(offset) => Some(offset).filter(|offset| *offset <= self.last_host()),
            Err(_) => self.last_host().checked_sub(u128::from(number.unsigned_abs()) - 1),
        };
        let problem = || format!("prefix of {} does not accommodate a host numbered {number}", self.prefix);
        offset.map(|offset| self.address(offset)).ok_or_else(problem)
    }

    pub fn netmask(self) -> Outcome<Ipv4Addr> {
        if self.is_version_4() {
            Ok(Ipv4Addr::from_bits(!self.last_host() as u32))
        } else {
            Err("IPv6 addresses cannot have a netmask".into())
        }
    }

    pub fn subnet(self, additional_bits: i64, number: i64) -> Outcome<Network> {
        let index = u128::try_from(number).map_err(|_| "invalid net_num: cannot be negative")?;
        let first = self.narrowed(additional_bits)?;
        if i64::from(u128::BITS - index.leading_zeros()) > additional_bits {
            return Err(format!(
                "additional_bits of {additional_bits} does not accommodate a net_num of {number}"
            ));
        }
        Ok(Network { start: self.start | index.unbounded_shl(self.bits - first.prefix), ..first })
    }

    /// Allocates each subnet, in order, at the lowest free address.
    pub fn allocate(self, additional_bits: &[i64]) -> Outcome<Vec<Network>> {
        // In order of address. No two are of one size, so there are never more than 128.
        let mut free = vec![self];
        let mut taken: Vec<Network> = Vec::new();
        for &additional in additional_bits {
            let prefix = self.narrowed(additional)?.prefix;
            let Some(position) = free.iter().position(|block| block.prefix <= prefix) else {
                let last = taken.last().unwrap_or(&self);
                return Err(format!(
                    "not enough remaining address space for a subnet with a prefix of {prefix} bits \
                     after {last}"
                ));
            };
            let mut block = free.remove(position);
            while block.prefix < prefix {
                block.prefix += 1;
                free.insert(position, Network { start: block.start + block.last_host() + 1, ..block });
            }
            taken.push(block);
        }
        Ok(taken)
    }

    /// The first subnet with a prefix that much longer.
    fn narrowed(self, additional_bits: i64) -> Outcome<Network> {
        let additional =
            u64::try_from(additional_bits).map_err(|_| "invalid additional_bits: cannot be negative")?;
        let prefix = u64::from(self.prefix) + additional;
        if prefix > u64::from(self.bits) {
            let version = version(self.bits);
            return Err(format!(
                "invalid additional_bits: would extend network length to {prefix} bits, \
                 which is too long for IPv{version}"
            ));
        }
        Ok(Network { prefix: prefix as u32, ..self })
    }

    fn is_version_4(self) -> bool {
        version(self.bits) == 4
    }

    fn last_host(self) -> u128 {
        !u128::MAX.unbounded_shl(self.bits - self.prefix)
    }

    fn address(self, offset: u128) -> IpAddr {
        let number = self.start + offset;
        if self.is_version_4() {
            Ipv4Addr::from_bits(number as u32).into()
        } else {
            Ipv6Addr::from_bits(number).into()
        }
    }
}

fn version(bits: u32) -> u8 {
    if bits == Ipv4Addr::BITS { 4 } else { 6 }
}

impl std::fmt::Display for Network {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.first(), self.prefix)
    }
}
