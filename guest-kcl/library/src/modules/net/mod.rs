//! `import net`: arithmetic on addresses. Nothing here reaches a network.

mod address;
mod network;

use std::net::IpAddr;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Entries, List, Value};

use crate::argument::{Argument, wrong_type};
use crate::define::builtins;
use network::Network;

builtins! {
    static FUNCTIONS with call;

    fn split_host_port(ip_end_point: &str) -> "[str]" {
        let (host, port) = address::split_host_port(ip_end_point).map_err(|problem| {
            Diagnostic::evaluation(format!("ip_end_point \"{}\" {problem}", ip_end_point.escape_default()))
        })?;
        vec![Value::from(host), Value::from(port)]
    }
    fn join_host_port(host: &Value as "str", port: &Value as "int | str") -> "str" {
        match host.as_str() {
            Some(host) if host.contains(':') => format!("[{host}]:{}", port.to_text()?),
            _ => format!("{}:{}", host.to_text()?, port.to_text()?),
        }
    }
    fn fqdn(_name: Option<&str>) -> "str" {
        Err::<Value, _>(Diagnostic::evaluation("net.fqdn() needs DNS, and programs have no network"))?
    }

    fn parse_IP(ip: &str) -> "str" { address::canonical(ip) }
    fn IP_string(ip: &str) -> "str" { address::canonical(ip) }
    fn to_IP4(ip: &str) -> "str" { address::to_version_4(ip) }
    fn to_IP6(ip: &str) -> "str" { address::to_version_6(ip) }

    fn is_IP(ip: &str) -> "bool" { is(ip, |_| true) }
    fn is_IPv4(ip: &str) -> "bool" { is(ip, IpAddr::is_ipv4) }
    fn is_IPv6(ip: &str) -> "bool" { is(ip, IpAddr::is_ipv6) }
    fn is_loopback_IP(ip: &str) -> "bool" { is(ip, IpAddr::is_loopback) }
    fn is_unspecified_IP(ip: &str) -> "bool" { is(ip, IpAddr::is_unspecified) }
    fn is_multicast_IP(ip: &str) -> "bool" { is(ip, IpAddr::is_multicast) }
    fn is_interface_local_multicast_IP(ip: &str) -> "bool" { is(ip, address::is_interface_local_multicast) }
    fn is_link_local_multicast_IP(ip: &str) -> "bool" { is(ip, address::is_link_local_multicast) }
    fn is_link_local_unicast_IP(ip: &str) -> "bool" { is(ip, address::is_link_local_unicast) }
    fn is_global_unicast_IP(ip: &str) -> "bool" { is(ip, address::is_global_unicast) }

    fn parse_CIDR(cidr: &str) -> "{str:any}" {
        Network::parse(cidr).map_or(Entries::default(), |network| {
            let (ip, mask) = (network.first().to_string(), i64::from(network.prefix()));
            Entries::from_iter([("ip", ip.into()), ("mask", mask.into())])
        })
    }
    fn is_IP_in_CIDR(ip: &str, cidr: &str) -> "bool" {
        within("is_IP_in_CIDR", cidr, |network| {
            Ok(network.contains(ip.parse().map_err(|error| format!("invalid ip: {error}"))?))
        })?
    }
    fn CIDR_host(cidr: &str, host_num: i64) -> "str" {
        within("CIDR_host", cidr, |network| network.host(host_num))?.to_string()
    }
    fn CIDR_netmask(cidr: &str) -> "str" { within("CIDR_netmask", cidr, Network::netmask)?.to_string() }
    fn CIDR_subnet(cidr: &str, additional_bits: i64, net_num: i64) -> "str" {
        within("CIDR_subnet", cidr, |network| network.subnet(additional_bits, net_num))?.to_string()
    }
    fn CIDR_subnets(cidr: &str, additional_bits: &List as "[int]") -> "[str]" {
        let int = |bits: Value| {
            i64::from_value(&bits)
                .ok_or_else(|| wrong_type("CIDR_subnets", "additional_bits", "only ints", &bits))
        };
        let sizes = additional_bits.iter().map(int).collect::<Result<Vec<_>>>()?;
        let subnets = within("CIDR_subnets", cidr, |network| network.allocate(&sizes))?;
        subnets.iter().map(|subnet| subnet.to_string().into()).collect::<Vec<Value>>()
    }
}

fn is(text: &str, class: fn(&IpAddr) -> bool) -> bool {
    text.parse().is_ok_and(|address| class(&address))
}

/// Computes something of a network, and puts the function's name before any problem.
fn within<T>(function: &str, cidr: &str, compute: impl Fn(Network) -> network::Outcome<T>) -> Result<T> {
    Network::parse(cidr)
        .map_err(|problem| format!("invalid cidr: {problem}"))
        .and_then(compute)
        .map_err(|problem| Diagnostic::evaluation(format!("{function}() {problem}")))
}
