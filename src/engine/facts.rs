//! Compiled attributes.

use super::symbol::Symbol;
use super::words::{Span, Words};
use crate::model::{Scalar, Value};

/// The value is the span of a list, and not the one scalar.
const IS_LIST: u8 = 1;
/// The value, or the list's first, is a number.
const IS_NUMBER: u8 = 2;

/// A ticket's attributes.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    items: &'a [[Symbol; 2]],
    words: &'a [Symbol],
}

impl<'a> Facts<'a> {
    /// The `count` attributes with which a ticket's words begin.
    #[inline]
    pub fn leading(words: &'a [Symbol], count: usize) -> Self {
        Self { items: &words.as_chunks().0[..count], words }
    }

    pub fn compile(name: &str, value: &Value, words: &mut Words) -> [Symbol; 2] {
        let name = Symbol::name(name);
        match value.scalars() {
            [only @ Scalar::Number(_)] => [name.tagged(IS_NUMBER), Symbol::of(only)],
            [only] => [name, Symbol::of(only)],
            // A long list is sorted, so a first number is kept apart, just before it.
            list @ [first @ Scalar::Number(_), ..] => {
                words.append(std::iter::once(Symbol::of(first)));
                [name.tagged(IS_LIST | IS_NUMBER), words.list(list, None)]
            }
            list => [name.tagged(IS_LIST), words.list(list, None)],
        }
    }

    /// An attribute's number: its value, or a list's first.
    #[inline]
    pub fn number(self, attribute: Symbol) -> Option<f64> {
        match self.find(attribute)? {
            (IS_NUMBER, value) => Some(value.as_number()),
            (tag, span) if tag & IS_NUMBER != 0 => Some(self.words[Span::of(*span).start - 1].as_number()),
            _ => None,
        }
    }

    /// An attribute's values. Empty if it is missing.
    #[inline]
    pub fn values(self, attribute: Symbol) -> &'a [Symbol] {
        match self.find(attribute) {
            None => &[],
            Some((tag, span)) if tag & IS_LIST != 0 => Span::read(*span, self.words),
            Some((_, value)) => std::slice::from_ref(value),
        }
    }

    /// The span of an attribute that is a list.
    pub fn list(self, attribute: Symbol) -> Option<Symbol> {
        self.find(attribute).filter(|(tag, _)| tag & IS_LIST != 0).map(|(_, span)| *span)
    }

    #[inline]
    fn find(self, attribute: Symbol) -> Option<(u8, &'a Symbol)> {
        self.items.iter().find(|[name, _]| name.untagged() == attribute).map(|[name, value]| (name.tag(), value))
    }
}
