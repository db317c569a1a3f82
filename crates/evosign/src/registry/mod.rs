//! Turns the names in an expression into schemes.

mod scheme;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub use scheme::Scheme;
use scheme::Strength;

use crate::base::{self, Base};
use crate::compose::{BellareMiner, Layout, Product, Sum, Tree};
use crate::scheme::Wrap;
use crate::scheme::construction::Construction;
use crate::scheme::expression::{Argument, Expression, invalid, is_name, takes_no_arguments};
use crate::scheme::plugin::BaseScheme;
use crate::{Error, Result, Schedule};

/// The constructions, as their arguments are written.
const CONSTRUCTIONS: [&str; 7] = [
    "sum(A, B)",
    "isum(height, A)",
    "product(A, B)",
    "bmtree(height, A)",
    "mmm(epochs, A)",
    "cardano(depth)",
    "cardano-compact(depth)",
];

type Constructor = dyn Fn(&[u64]) -> Result<Arc<dyn BaseScheme>> + Send + Sync;

/// The schemes that expressions may name: the built-in ones and any that you add.
///
/// Keys and signatures store their expression, so read them with a registry that knows it.
#[derive(Clone, Default)]
pub struct Registry {
    outside: BTreeMap<String, Arc<Constructor>>,
}

impl Registry {
    /// The built-in schemes alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `scheme` under a lower-case name with a namespace, such as `acme/lamport`.
    pub fn register(&mut self, name: &str, scheme: impl BaseScheme + 'static) -> Result<()> {
        let scheme: Arc<dyn BaseScheme> = Arc::new(scheme);
        let owned_name = name.to_owned();
        self.register_family(name, move |numbers| match numbers {
            [] => Ok(Arc::clone(&scheme)),
            _ => Err(takes_no_arguments(&owned_name)),
        })
    }

    /// Adds schemes that take numbers, such as `acme/chain(16)`.
    ///
    /// The numbers may come from an untrusted public key: `constructor` must bound them.
    pub fn register_family(
        &mut self,
        name: &str,
        constructor: impl Fn(&[u64]) -> Result<Arc<dyn BaseScheme>> + Send + Sync + 'static,
    ) -> Result<()> {
        let refuse = |reason| Err(Error::malformed("scheme name", format!("{name:?} {reason}")));
        if !is_name(name) || !name.contains('/') || name.ends_with('/') {
            return refuse("is not of the form `namespace/name`, in lower case");
        }
        if self.outside.contains_key(name) {
            return refuse("is already registered");
        }
        self.outside.insert(name.to_owned(), Arc::new(constructor));
        Ok(())
    }

    /// Parses an expression. Spacing and case do not matter.
    pub fn parse(&self, expression: &str) -> Result<Scheme> {
        self.parse_over(expression, &|base| base)
    }

    /// The scheme of `expression`, or else the default for a key with this schedule or with none.
    #[doc(hidden)]
    pub fn choose(&self, expression: Option<&str>, schedule: Option<&Schedule>) -> Result<Scheme> {
        match (expression, schedule) {
            (Some(expression), _) => self.parse(expression),
            (None, Some(schedule)) => Ok(Scheme::for_schedule(schedule)),
            (None, None) => Ok(Scheme::default()),
        }
    }

    pub(crate) fn parse_over(&self, expression: &str, wrap: Wrap) -> Result<Scheme> {
        let expression = Expression::parse(expression)?;
        let mut strength = Strength { weakness: None, bits: 128 };
        let construction = self.build(&expression, wrap, &mut strength)?;
        Ok(Scheme { expression: expression.to_string().into(), construction, strength })
    }

    pub(crate) fn parse_base(&self, expression: &str) -> Result<Arc<dyn BaseScheme>> {
        let Expression { name, arguments } = Expression::parse(expression)?;
        self.base(&name, &arguments)
    }

    /// Builds the construction for `expression`. Lowers `strength` to that of each base.
    fn build(
        &self,
        expression: &Expression,
        wrap: Wrap,
        strength: &mut Strength,
    ) -> Result<Arc<dyn Construction>> {
        use Argument::{Number, Scheme};
        let mut build = |part| self.build(part, wrap, strength);
        let cardano = |depth, layout| Tree::cardano(depth, layout, Base::cardano_leaf(wrap)?);
        Ok(match (expression.name.as_str(), &expression.arguments[..]) {
            ("sum", [Scheme(a), Scheme(b)]) => Arc::new(Sum::new(build(a)?, build(b)?)?),
            ("isum", [Number(h), Scheme(a)]) => Arc::new(Tree::iterated_sum(*h, build(a)?)?),
            ("product", [Scheme(a), Scheme(b)]) => Arc::new(Product::new(build(a)?, build(b)?)?),
            ("bmtree", [Number(h), Scheme(a)]) => Arc::new(BellareMiner::new(*h, build(a)?)?),
            ("mmm", [Number(0), Scheme(_)]) => return Err(invalid("mmm needs at least one epoch")),
            ("mmm", [Number(l), Scheme(a)]) => Arc::new(Product::mmm(*l, build(a)?)?),
            ("cardano", []) => Arc::new(cardano(6, Layout::CardanoSum)?),
            ("cardano", [Number(d)]) => Arc::new(cardano(*d, Layout::CardanoSum)?),
            ("cardano-compact", [Number(d)]) => Arc::new(cardano(*d, Layout::CardanoCompact)?),
            (name, arguments) => {
                let base = self.base(name, arguments)?;
                strength.lower_to(&*base);
                Arc::new(Base::new(wrap(base))?)
            }
        })
    }

    fn base(&self, name: &str, arguments: &[Argument]) -> Result<Arc<dyn BaseScheme>> {
        if let Some(usage) = CONSTRUCTIONS.iter().find(|usage| name_in(usage) == name) {
            return Err(invalid(format!("`{name}` is written {usage}")));
        }
        if let Some(scheme) = base::built_in(name, arguments) {
            return scheme;
        }
        let constructor = self.outside.get(name).ok_or_else(|| self.unknown(name))?;
        let numbers = arguments.iter().map(|argument| match argument {
            Argument::Number(number) => Ok(*number),
            Argument::Scheme(_) => Err(invalid(format!("`{name}` cannot contain another scheme"))),
        });
        constructor(&numbers.collect::<Result<Vec<_>>>()?)
    }

    fn unknown(&self, name: &str) -> Error {
        let built_in = base::NAMES.into_iter().chain(CONSTRUCTIONS).map(str::to_owned);
        let known = built_in.chain(self.outside.keys().cloned()).collect();
        Error::UnknownScheme { name: name.to_owned(), known }
    }
}

impl FromStr for Scheme {
    type Err = Error;

    /// Parses an expression over the built-in schemes. [`Registry::parse`] also knows yours.
    fn from_str(expression: &str) -> Result<Self> {
        Registry::new().parse(expression)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("outside", &self.outside.keys()).finish()
    }
}

fn name_in(usage: &str) -> &str {
    usage.split_once('(').map_or(usage, |(name, _)| name)
}
