//! Settings that have named choices.

/// The one list of a setting's choices, from which both its reader and its schema are made.
pub trait Choice: Copy + Default + PartialEq + 'static {
    const NAMES: &'static [(&'static str, Self)];

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, choice)| *choice == self).map_or("", |(name, _)| name)
    }
}

/// Declares an enum and its [`Choice`]. The first variant is the default.
#[macro_export]
#[doc(hidden)]
macro_rules! choices {
    ($(#[$about:meta])* pub enum $choice:ident { $($(#[$about_variant:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $choice {
            $($(#[$about_variant])* $variant,)*
        }

        impl Default for $choice {
            fn default() -> Self {
                <Self as $crate::model::Choice>::NAMES[0].1
            }
        }

        impl $crate::model::Choice for $choice {
            const NAMES: &'static [(&'static str, Self)] = &[$(($name, Self::$variant)),*];
        }
    };
}
pub use choices;
