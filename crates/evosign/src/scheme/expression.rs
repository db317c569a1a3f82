//! The syntax of scheme expressions: `name` or `name(argument, ...)`.

use std::fmt;

use crate::{Error, Result};

const MAX_LEN: usize = 2048;
const MAX_DEPTH: usize = 32;

/// A parsed expression, with its names not yet looked up.
pub(crate) struct Expression {
    pub(crate) name: String,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    Number(u64),
    Scheme(Expression),
}

impl Expression {
    /// Accepts any spacing and either case.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { text, rest: text };
        let expression = parser.expression(1)?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("the end"));
        }
        // The canonical form is what keys store, so it is what has to fit.
        Error::check_limit("bytes in a scheme expression", expression.to_string().len(), MAX_LEN)?;
        Ok(expression)
    }
}

impl Argument {
    /// The name and the arguments of what is not a number.
    pub(crate) fn call(&self) -> Option<(&str, &[Self])> {
        match self {
            Self::Number(_) => None,
            Self::Scheme(Expression { name, arguments }) => Some((name, arguments)),
        }
    }
}

impl fmt::Display for Expression {
    /// Writes the one canonical form, which a key's id hashes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let (_, []) | ("cardano", [Argument::Number(6)]) = (&*self.name, &self.arguments[..]) {
            return Ok(());
        }
        for (position, argument) in self.arguments.iter().enumerate() {
            f.write_str(if position == 0 { "(" } else { ", " })?;
            match argument {
                Argument::Number(number) => write!(f, "{number}")?,
                Argument::Scheme(scheme) => write!(f, "{scheme}")?,
            }
        }
        f.write_str(")")
    }
}

/// Whether `name` is a whole name in canonical form.
pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| is_name_char(c) && !c.is_ascii_uppercase())
}

pub(crate) fn invalid(reason: impl Into<String>) -> Error {
    Error::malformed("scheme", reason)
}

pub(crate) fn takes_no_arguments(name: &str) -> Error {
    invalid(format!("`{name}` takes no arguments"))
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./".contains(c)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, depth: usize) -> Result<Expression> {
        Error::check_limit("levels of nesting in a scheme", depth, MAX_DEPTH)?;
        if !self.next_is(|c| c.is_ascii_alphabetic()) {
            return Err(self.expected("the name of a scheme"));
        }
        let name = self.take_while(is_name_char).to_ascii_lowercase();
        let mut arguments = Vec::new();
        if self.eat('(') {
            arguments.push(self.argument(depth)?);
            while self.eat(',') {
                arguments.push(self.argument(depth)?);
            }
            if !self.eat(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(Expression { name, arguments })
    }

    fn argument(&mut self, depth: usize) -> Result<Argument> {
        if !self.next_is(|c| c.is_ascii_digit()) {
            return self.expression(depth + 1).map(Argument::Scheme);
        }
        let number = self.take_while(|c| c.is_ascii_digit()).parse();
        number.map(Argument::Number).map_err(|_| invalid("a number in it does not fit 64 bits"))
    }

    fn next_is(&mut self, wanted: impl Fn(char) -> bool) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.starts_with(wanted)
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.next_is(|c| c == wanted);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let len = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn expected(&self, what: &str) -> Error {
        let rest = self.rest.trim_start();
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        match rest.chars().next() {
            Some(found) => invalid(format!("expected {what} at column {column}, found {found:?}")),
            None => invalid(format!("expected {what} at its end")),
        }
    }
}
