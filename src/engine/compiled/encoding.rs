//! The one block of words that holds a compiled ticket, so that checking it touches little memory.
//!
//! Attributes come first, two words each; then requirements, three each; then affinities, four each.
//! An item's first word is its attribute's name, tagged with its kind. Lists and nested requirements
//! follow, and an item refers to them by a [`Span`].

use super::set::Set;
use super::symbol::Symbol;
use crate::model::Scalar;

/// A stretch of a ticket's words.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

/// A block in the making. One serves many tickets in turn.
#[derive(Default)]
pub struct TicketEncoder(Vec<Symbol>);

impl Span {
    pub fn word(self) -> Symbol {
        Symbol::from_bits((self.start as u64) << 32 | self.len as u64)
    }

    #[inline]
    pub fn of(word: Symbol) -> Self {
        Self { start: (word.bits() >> 32) as usize, len: word.bits() as u32 as usize }
    }

    /// The stretch of `words` that a span's word refers to.
    #[inline]
    pub fn read(word: Symbol, words: &[Symbol]) -> &[Symbol] {
        let Self { start, len } = Self::of(word);
        &words[start..][..len]
    }
}

impl TicketEncoder {
    /// Starts a block, with stretches of these lengths to be set later.
    #[inline]
    pub fn start<const N: usize>(&mut self, lens: [usize; N]) -> [Span; N] {
        self.0.clear();
        let mut end = self.reserve(lens.iter().sum()).start;
        lens.map(|len| {
            end += len;
            Span { start: end - len, len }
        })
    }

    /// Adds words to be set later.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Span {
        let start = self.0.len();
        self.0.extend(std::iter::repeat_n(Symbol::default(), len));
        Span { start, len }
    }

    /// Sets item `index` of a reserved stretch.
    #[inline]
    pub fn set<const N: usize>(&mut self, span: Span, index: usize, item: [Symbol; N]) {
        self.0[span.start + N * index..][..N].copy_from_slice(&item);
    }

    pub fn append(&mut self, words: impl Iterator<Item = Symbol>) -> Span {
        let start = self.0.len();
        self.0.extend(words);
        Span { start, len: self.0.len() - start }
    }

    /// Compiles a [`Set`], as its codes and the span of its other values. If those are the `known` ones, they are
    /// not kept twice: a ticket often asks for the very values that it has.
    pub fn list(&mut self, values: &[Scalar], known: Option<Symbol>) -> (Symbol, Symbol) {
        let (start, mut codes) = (self.0.len(), 0);
        for value in values {
            match value {
                Scalar::Number(number) if let Some(code) = Set::code(*number) => codes |= code,
                _ => self.0.push(Symbol::of(value)),
            }
        }
        let mut span = Span { start, len: self.0.len() - start }.word();
        if self.0.len() > start {
            Symbol::arrange(&mut self.0[start..]);
            if let Some(known) = known.filter(|known| Span::read(*known, &self.0) == &self.0[start..]) {
                self.0.truncate(start);
                span = known;
            }
        }
        (Symbol::from_bits(codes), span)
    }

    #[inline]
    pub fn as_slice(&self) -> &[Symbol] {
        &self.0
    }
}
