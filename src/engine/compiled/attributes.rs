//! Compiled attributes.

use super::encoding::{Span, TicketEncoder};
use super::set::Set;
use super::symbol::Symbol;
use crate::model::{Scalar, Value};

/// The value is the span of a list, and not the one scalar. The list's codes and its first value lie just before it.
const IS_LIST: u8 = 1;
/// The value, or the list's first, is a number.
const IS_NUMBER: u8 = 2;

/// A ticket's attributes.
#[derive(Clone, Copy)]
pub struct CompiledAttributes<'a> {
    items: &'a [[Symbol; 2]],
    words: &'a [Symbol],
}

impl<'a> CompiledAttributes<'a> {
    /// The `count` attributes with which a ticket's words begin.
    #[inline]
    pub fn leading(words: &'a [Symbol], count: usize) -> Self {
        Self { items: &words.as_chunks().0[..count], words }
    }

    #[inline]
    pub fn compile(name: &str, value: &Value, words: &mut TicketEncoder) -> [Symbol; 2] {
        let name = Symbol::name(name);
        match value.scalars() {
            [Scalar::Number(only)] => [name.tagged(IS_NUMBER), Symbol::number(*only)],
            [Scalar::Text(only)] => [name, Symbol::text(only)],
            list => {
                let (head, first) = (words.reserve(2), value.number());
                let (codes, others) = words.list(list, None);
                words.set(head, 0, [codes, Symbol::number(first.unwrap_or_default())]);
                [name.tagged(if first.is_some() { IS_LIST | IS_NUMBER } else { IS_LIST }), others]
            }
        }
    }

    /// An attribute's number: its value, or a list's first.
    #[inline(always)]
    pub fn number(self, attribute: Symbol) -> Option<f64> {
        match self.find(attribute)? {
            (IS_NUMBER, value) => Some(value.as_number()),
            (tag, span) if tag & IS_NUMBER != 0 => Some(self.words[Span::of(*span).start - 1].as_number()),
            _ => None,
        }
    }

    /// An attribute's values. Empty if it is missing.
    #[inline(always)]
    pub fn values(self, attribute: Symbol) -> Set<'a> {
        match self.find(attribute) {
            None => Set::default(),
            Some((tag, span)) if tag & IS_LIST != 0 => {
                Set { codes: self.words[Span::of(*span).start - 2].bits(), others: Span::read(*span, self.words) }
            }
            Some((IS_NUMBER, value)) if let Some(codes) = Set::code(value.as_number()) => Set { codes, others: &[] },
            Some((_, value)) => Set { codes: 0, others: std::slice::from_ref(value) },
        }
    }

    pub fn names(self) -> impl Iterator<Item = Symbol> {
        self.items.iter().map(|[name, _]| name.untagged())
    }

    pub fn has(self, attribute: Symbol) -> bool {
        self.find(attribute).is_some()
    }

    /// The span of an attribute that is a list.
    pub fn list(self, attribute: Symbol) -> Option<Symbol> {
        self.find(attribute).filter(|(tag, _)| tag & IS_LIST != 0).map(|(_, span)| *span)
    }

    #[inline]
    fn find(self, attribute: Symbol) -> Option<(u8, &'a Symbol)> {
        self.items.iter().find(|[name, _]| name.is(attribute)).map(|[name, value]| (name.tag(), value))
    }
}
