//! Every secret of a key, derived a second time from `docs/formats.md` alone.

use aws_lc_rs::encoding::AsRawBytes;
use aws_lc_rs::signature as aws;
use evosign::hazmat;
use sha2::{Digest, Sha256, Sha512};

pub(crate) type Bytes = [u8; 32];

pub(crate) enum Model {
    Base(&'static str),
    Chain(u64),
    Cardano(u32),
    Sum(&'static Model, &'static Model),
    Isum(u32, &'static Model),
    Product(&'static Model, &'static Model),
    Bmtree(u32, &'static Model),
    Mmm(u32, &'static Model),
}

#[derive(Clone, Copy)]
pub(crate) struct Derived {
    pub(crate) bytes: Bytes,
    /// The earliest period that it gives power over.
    pub(crate) first: u64,
    /// It has done its work by the start of that period, not the end.
    certifies: bool,
}

impl Derived {
    pub(crate) fn is_expired(&self, period: u64) -> bool {
        self.first < period || (self.first == period && self.certifies)
    }

    fn later(self, periods: u64) -> Self {
        Self { first: self.first + periods, ..self }
    }

    fn certifying(self, first: u64) -> Self {
        Self { first, certifies: true, ..self }
    }
}

impl Model {
    pub(crate) fn expression(&self) -> String {
        match self {
            Self::Base(name) => (*name).to_owned(),
            Self::Chain(periods) => format!("acme/chain({periods})"),
            Self::Cardano(depth) => format!("cardano({depth})"),
            Self::Sum(a, b) => format!("sum({}, {})", a.expression(), b.expression()),
            Self::Isum(height, a) => format!("isum({height}, {})", a.expression()),
            Self::Product(a, b) => format!("product({}, {})", a.expression(), b.expression()),
            Self::Bmtree(height, a) => format!("bmtree({height}, {})", a.expression()),
            Self::Mmm(epochs, a) => format!("mmm({epochs}, {})", a.expression()),
        }
    }

    pub(crate) fn periods(&self) -> u64 {
        crate::outside::registry().unwrap().parse(&self.expression()).unwrap().periods()
    }

    pub(crate) fn secrets(&self, seed: Bytes) -> Vec<Derived> {
        let [left, right] = split(seed);
        let below = match *self {
            Self::Base(name) => expanded(name, seed).into_iter().map(fresh).collect(),
            Self::Chain(periods) => chain(seed, periods),
            Self::Cardano(depth) => tree(seed, depth, cardano_split, &|leaf| leaf, &|seed, _| {
                Self::Base("ed25519").secrets(seed)
            }),
            Self::Sum(a, b) => [a.secrets(left), shifted(b.secrets(right), a.periods())].concat(),
            Self::Isum(height, a) => {
                let span = a.periods();
                tree(seed, height, split, &|leaf| leaf * span, &|seed, _| a.secrets(seed))
            }
            Self::Product(a, b) => {
                let span = b.periods();
                product(a.secrets(left), right, a.periods(), &|epoch| epoch * span, &|seed, _| {
                    b.secrets(seed)
                })
            }
            Self::Mmm(epochs, a) => {
                let once = |seed, _| {
                    a.secrets(seed).into_iter().map(|secret| secret.certifying(0)).collect()
                };
                let top =
                    tree(left, epochs.next_power_of_two().ilog2(), split, &|leaf| leaf, &once);
                let start = |epoch: u64| ((1u64 << epoch) - 1) * a.periods();
                product(top, right, epochs.into(), &start, &|seed, epoch| {
                    Self::Isum(epoch as u32, a).secrets(seed)
                })
            }
            Self::Bmtree(0, a) => a.secrets(left),
            Self::Bmtree(height, a) => {
                let (own, half) = (
                    a.secrets(left).into_iter().chain([fresh(right)]),
                    Self::Bmtree(height - 1, a),
                );
                let [first, second] = split(right).map(|seed| half.secrets(seed));
                [
                    own.map(|secret| secret.certifying(0)).collect(),
                    first,
                    shifted(second, half.periods()),
                ]
                .concat()
            }
        };
        [vec![fresh(seed)], below].concat()
    }
}

type Leaves<'a> = &'a dyn Fn(Bytes, u64) -> Vec<Derived>;

/// `start` gives each leaf's first period.
fn tree(
    seed: Bytes,
    height: u32,
    split: fn(Bytes) -> [Bytes; 2],
    start: &dyn Fn(u64) -> u64,
    leaf: Leaves,
) -> Vec<Derived> {
    let mut secrets = Vec::new();
    let mut row = vec![seed];
    for level in (1..=height).rev() {
        secrets.extend(
            row.iter().zip(0..).map(|(seed, index)| fresh(*seed).later(start(index << level))),
        );
        row = row.into_iter().flat_map(split).collect();
    }
    secrets.extend(
        row.into_iter().zip(0..).flat_map(|(seed, index)| shifted(leaf(seed, index), start(index))),
    );
    secrets
}

fn product(
    top: Vec<Derived>,
    seeds: Bytes,
    epochs: u64,
    start: &dyn Fn(u64) -> u64,
    bottom: Leaves,
) -> Vec<Derived> {
    let top = top.into_iter().map(|secret| secret.certifying(start(secret.first)));
    let existing = |seed, epoch| if epoch < epochs { bottom(seed, epoch) } else { Vec::new() };
    top.chain(tree(seeds, epochs.next_power_of_two().ilog2(), split, start, &existing)).collect()
}

/// What a base scheme turns its seed into.
fn expanded(name: &str, seed: Bytes) -> Vec<Bytes> {
    let first = |bytes: &[u8]| *bytes.first_chunk().unwrap();
    let ml_dsa = |algorithm| {
        let pair = aws::PqdsaKeyPair::from_seed(algorithm, &seed).unwrap();
        let raw = pair.private_key().as_raw_bytes().unwrap();
        // FIPS 204: the signing seed K, and the start of s1.
        vec![first(&raw.as_ref()[32..]), first(&raw.as_ref()[128..])]
    };
    match name {
        "ed25519" => {
            let mut hash = Sha512::digest(seed);
            let unclamped = first(&hash);
            (hash[0], hash[31]) = (hash[0] & 248, hash[31] & 63 | 64);
            vec![unclamped, first(&hash), first(&hash[32..])]
        }
        "ml-dsa-44" => ml_dsa(&aws::ML_DSA_44_SIGNING),
        "ml-dsa-65" => ml_dsa(&aws::ML_DSA_65_SIGNING),
        "ml-dsa-87" => ml_dsa(&aws::ML_DSA_87_SIGNING),
        _ecdsa => {
            let scalar = hazmat::base_scheme(name)
                .unwrap()
                .generate(&seed)
                .unwrap()
                .expose_secret()
                .to_vec();
            vec![first(&scalar), first(&scalar.into_iter().rev().collect::<Vec<_>>())]
        }
    }
}

fn chain(mut link: Bytes, periods: u64) -> Vec<Derived> {
    let links = (0..periods).flat_map(|period| {
        let own = [link, sha256(b"acme key", link)];
        link = sha256(b"acme next", link);
        own.map(|secret| fresh(secret).later(period))
    });
    links.collect()
}

fn fresh(bytes: Bytes) -> Derived {
    Derived { bytes, first: 0, certifies: false }
}

fn shifted(secrets: Vec<Derived>, periods: u64) -> Vec<Derived> {
    secrets.into_iter().map(|secret| secret.later(periods)).collect()
}

fn sha256(prefix: &[u8], seed: Bytes) -> Bytes {
    Sha256::new_with_prefix(prefix).chain_update(seed).finalize().into()
}

fn split(seed: Bytes) -> [Bytes; 2] {
    [sha256(b"evosign/1/left\0", seed), sha256(b"evosign/1/right\0", seed)]
}

fn cardano_split(seed: Bytes) -> [Bytes; 2] {
    let hash =
        |side| blake2b_simd::Params::new().hash_length(32).hash(&[&[side], &seed[..]].concat());
    [1, 2].map(|side| hash(side).as_bytes().try_into().unwrap())
}
