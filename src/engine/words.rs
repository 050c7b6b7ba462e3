//! The one block of words that holds a compiled ticket, so that checking it touches little memory.
//!
//! Attributes come first, two words each; then requirements, three each; then affinities, four each.
//! An item's first word is its attribute's name, tagged with its kind. Lists and nested requirements
//! follow, and an item refers to them by a [`Span`].

use smallvec::SmallVec;

use super::symbol::Symbol;
use crate::model::Scalar;

/// A stretch of a ticket's words.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

/// A block in the making.
#[derive(Default)]
pub struct Words(SmallVec<[Symbol; 64]>);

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

impl Words {
    /// Adds words to be set later.
    pub fn reserve(&mut self, len: usize) -> Span {
        let start = self.0.len();
        self.0.resize(start + len, Symbol::default());
        Span { start, len }
    }

    /// Sets item `index` of a reserved stretch.
    pub fn set<const N: usize>(&mut self, span: Span, index: usize, item: [Symbol; N]) {
        self.0[span.start + N * index..][..N].copy_from_slice(&item);
    }

    pub fn append(&mut self, words: impl Iterator<Item = Symbol>) -> Span {
        let start = self.0.len();
        self.0.extend(words);
        Span { start, len: self.0.len() - start }
    }

    /// Adds a list for [`Symbol::is_in`], unless it is there already. A ticket often asks for the very values that it has.
    pub fn list(&mut self, values: &[Scalar], known: Option<Symbol>) -> Symbol {
        let span = self.append(values.iter().map(Symbol::of));
        Symbol::arrange(&mut self.0[span.start..]);
        match known.filter(|known| Span::read(*known, &self.0) == &self.0[span.start..]) {
            Some(known) => {
                self.0.truncate(span.start);
                known
            }
            None => span.word(),
        }
    }

    pub fn as_slice(&self) -> &[Symbol] {
        &self.0
    }
}
