//! Where a bundle that acts as a ServiceAccount may fetch from.

use std::{
    net::{IpAddr, Ipv4Addr},
    str::FromStr,
};

use url::{Host, Url};

/// One value of `--allow-host`: `HOST`, `*.DOMAIN` or `*`, and then perhaps `:PORT` or `:*`.
#[derive(Clone, Debug)]
pub struct HostPattern {
    hosts: Hosts,
    ports: Ports,
}

#[derive(Clone, Debug)]
enum Hosts {
    Exactly(Host),
    /// This is empty, or starts with a dot.
    EndingIn(String),
}

#[derive(Clone, Copy, Debug)]
enum Ports {
    OfTheScheme,
    Exactly(u16),
    Any,
}

/// Which of a host's addresses may be connected to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// Under a wildcard, a tenant may own a name and point it anywhere.
    Public,
    Any,
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected HOST, *.DOMAIN or *, and then perhaps :PORT or :*";
        let (host, ports) = match text.rsplit_once(':') {
            Some((host, "*")) => (host, Ports::Any),
            Some((host, port)) if !port.ends_with(']') => (host, Ports::Exactly(port.parse().map_err(|_| EXPECTED)?)),
            _ => (text, Ports::OfTheScheme),
        };
        let parse = |host: &str| if host.contains('*') { Err(EXPECTED) } else { Host::parse(host).or(Err(EXPECTED)) };
        let hosts = match host.strip_prefix("*.").map(parse).transpose()? {
            Some(Host::Domain(domain)) => Hosts::EndingIn(format!(".{domain}")),
            Some(_) => return Err(EXPECTED),
            None if host == "*" => Hosts::EndingIn(String::new()),
            None => Hosts::Exactly(parse(host)?),
        };
        Ok(Self { hosts, ports })
    }
}

impl HostPattern {
    fn reach(&self, url: &Url) -> Reach {
        let has_port = match self.ports {
            Ports::OfTheScheme => url.port().is_none(),
            Ports::Exactly(port) => url.port_or_known_default() == Some(port),
            Ports::Any => true,
        };
        let is_public_if = |holds| if holds { Reach::Public } else { Reach::None };
        match (&self.hosts, url.host()) {
            _ if !has_port => Reach::None,
            (Hosts::Exactly(allowed), Some(host)) if host == *allowed => Reach::Any,
            (Hosts::EndingIn(end), Some(Host::Domain(name))) => is_public_if(name.ends_with(end)),
            (Hosts::EndingIn(end), _) if !end.is_empty() => Reach::None,
            (Hosts::EndingIn(_), Some(Host::Ipv4(address))) => is_public_if(is_public(address.into())),
            (Hosts::EndingIn(_), Some(Host::Ipv6(address))) => is_public_if(is_public(address.into())),
            _ => Reach::None,
        }
    }
}

/// How far a request to `url` may go, which is made for the source at `source`.
///
/// A tenant may run a source's host that only a wildcard allows. If that could name a private host as its token
/// service, it would be sent that host's reply.
pub fn reach(patterns: &[HostPattern], source: &Url, url: &Url) -> Reach {
    let of = |url| patterns.iter().map(|pattern| pattern.reach(url)).max().unwrap_or(Reach::None);
    let any_public_host = HostPattern { hosts: Hosts::EndingIn(String::new()), ports: Ports::Any };
    if of(source) == Reach::Any { of(url) } else { of(url).min(any_public_host.reach(url)) }
}

/// Whether the address is on the internet, and not this machine's, the cluster's or a cloud's own.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..128, ..]
                | [168, 63, 129, 16]
                | [169, 254, ..]
                | [172, 16..32, ..]
                | [192, 0, 0, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 leads to the IPv4 address in the last 32 bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            // Teredo and 6to4 are tunnels to any IPv4 address.
            [0x2001, 0, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach_of(patterns: &[&str], source: &str, url: &str) -> Reach {
        let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.parse().unwrap()).collect();
        reach(&patterns, &source.parse().unwrap(), &url.parse().unwrap())
    }

    #[test]
    fn a_source_that_only_a_wildcard_allows_leads_to_no_private_address() {
        let rows = [
            ("https://named.test", "https://inside.test", Reach::Any),
            ("https://named.test", "https://10.0.0.1", Reach::Any),
            ("https://a.any.test", "https://inside.test", Reach::Public),
            ("https://a.any.test", "https://10.0.0.1", Reach::None),
            ("https://a.any.test", "https://unlisted.test", Reach::None),
        ];
        for (source, url, expected) in rows {
            let patterns = ["named.test", "inside.test", "10.0.0.1", "*.any.test"];
            assert_eq!(reach_of(&patterns, source, url), expected, "{source} {url}");
        }
    }

    #[test]
    fn only_a_host_that_is_named_in_full_may_have_a_private_address() {
        let rows = [
            ("files.test", "https://FILES.test/a", Reach::Any),
            ("files.test", "http://files.test/a", Reach::Any),
            ("files.test", "https://files.test:8443/a", Reach::None),
            ("files.test", "https://files.test.other.test/a", Reach::None),
            ("files.test", "https://files.test@other.test/a", Reach::None),
            ("files.test:443", "http://files.test/a", Reach::None),
            ("files.test:*", "https://files.test:8443/a", Reach::Any),
            ("*.files.test", "https://a.b.files.test/a", Reach::Public),
            ("*.files.test", "https://myfiles.test/a", Reach::None),
            ("*.files.test", "https://files.test/a", Reach::None),
            ("*", "https://any.test/a", Reach::Public),
            ("*", "http://203.0.114.1/a", Reach::Public),
            ("*", "http://0x7f.1/a", Reach::None),
            ("*:*", "http://[::ffff:10.0.0.1]:80/a", Reach::None),
            ("10.0.0.1:5000", "http://10.0.0.1:5000/a", Reach::Any),
            ("[fd00::1]", "http://[fd00:0::1]/a", Reach::Any),
        ];
        for (pattern, url, expected) in rows {
            assert_eq!(reach_of(&[pattern], url, url), expected, "{pattern} {url}");
        }
        assert_eq!(reach_of(&[], "https://files.test", "https://files.test"), Reach::None);
        for pattern in [
            "",
            "https://files.test",
            "files.test/a",
            "files.*",
            "*files.test",
            "files.test:x",
            "*.10.0.0.1",
            "a.\u{fffd}D",
        ] {
            assert!(pattern.parse::<HostPattern>().is_err(), "{pattern}");
        }
    }

    #[test]
    fn no_address_of_a_machine_a_cluster_or_a_cloud_is_public() {
        let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.31.0.1 192.168.0.1 \
                       224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00:ec2::254 fe80::1";
        let public = "1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:1.1.1.1 64:ff9b::101:101 2606:4700::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
