//! The attributes in which a party's players differ, compiled.

use super::attributes::CompiledAttributes;
use super::encoding::TicketEncoder;
use super::symbol::Symbol;
use crate::model::{Attributes, PlayerViews};

/// Each block is laid out as a ticket's is, and holds the same attributes and nothing else.
#[derive(Debug, Clone, PartialEq)]
pub struct CompiledViews {
    attributes: usize,
    /// No two are equal.
    views: Box<[Box<[Symbol]>]>,
    common: Box<[Symbol]>,
}

impl CompiledViews {
    /// `None` if no player differs.
    pub fn compile(PlayerViews { views, common }: &PlayerViews, words: &mut TicketEncoder) -> Option<Self> {
        if views.is_empty() {
            return None;
        }
        let mut block = |attributes: &Attributes| -> Box<[Symbol]> {
            let [span] = words.start([2 * attributes.0.len()]);
            for (index, (name, value)) in attributes.0.iter().enumerate() {
                let attribute = CompiledAttributes::compile(name, value, words);
                words.set(span, index, attribute);
            }
            words.as_slice().into()
        };
        let mut views: Vec<_> = views.iter().map(|(_, view)| block(view)).collect();
        views.sort_unstable();
        views.dedup();
        Some(Self { attributes: common.0.len(), views: views.into(), common: block(common) })
    }

    pub fn each(&self) -> impl Iterator<Item = CompiledAttributes<'_>> {
        self.views.iter().map(|words| CompiledAttributes::leading(words, self.attributes))
    }

    /// The values that all of the players have.
    #[inline]
    pub fn common(&self) -> CompiledAttributes<'_> {
        CompiledAttributes::leading(&self.common, self.attributes)
    }
}
