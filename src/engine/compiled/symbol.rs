//! Names and values as single words.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::Scalar;

/// A number's bits, or a text's 64-bit hash.
///
/// Hashing takes the place of an intern table: it needs no lock, so tickets compile in parallel, and
/// nothing to free, so a long-lived pool does not grow. Two given values collide once in 2^61 or more, and
/// forging a collision gains a caller nothing that claiming the other value would not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u64);

/// Lists longer than this are kept sorted, so that two long ones do not cost their product.
const SCANNED: usize = 8;
const TAG_BITS: u64 = 0b111;

impl Symbol {
    #[inline]
    pub fn text(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()))
    }

    /// An attribute's name. Its low bits are clear, to take a tag.
    #[inline]
    pub fn name(name: &str) -> Self {
        Self::text(name).untagged()
    }

    pub fn number(number: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self((number + 0.0).to_bits())
    }

    pub fn of(scalar: &Scalar) -> Self {
        match scalar {
            Scalar::Number(number) => Self::number(*number),
            Scalar::Text(text) => Self::text(text),
        }
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn tagged(self, tag: u8) -> Self {
        Self(self.0 | u64::from(tag))
    }

    pub fn tag(self) -> u8 {
        (self.0 & TAG_BITS) as u8
    }

    /// Whether this is that name, whatever their tags.
    pub fn is(self, name: Symbol) -> bool {
        self.0 ^ name.0 <= TAG_BITS
    }

    pub fn untagged(self) -> Self {
        Self(self.0 & !TAG_BITS)
    }

    /// The number, for a symbol that was made of one.
    pub fn as_number(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// A place on a line, which a 32-bit float can hold.
    pub fn ordinal(self) -> f64 {
        f64::from((self.mixed() >> 40) as u32)
    }

    /// One of the low 31 bits.
    pub fn bit(self) -> u32 {
        1 << (((self.mixed() >> 32) * 31) >> 32)
    }

    fn mixed(self) -> u64 {
        (self.0 ^ (self.0 >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }

    /// Readies a list for [`Symbol::is_in`].
    pub fn arrange(list: &mut [Symbol]) {
        if list.len() > SCANNED {
            list.sort_unstable();
        }
    }

    #[inline]
    pub fn is_in(self, list: &[Symbol]) -> bool {
        if list.len() > SCANNED {
            list.binary_search(&self).is_ok()
        } else {
            list.iter().fold(false, |found, held| found | (*held == self))
        }
    }
}
