//! Choosing sections from the command line, and printing figures beside their targets.

/// Runs the sections that the arguments name, or all of them.
pub fn run(sections: &[(&str, fn())]) {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, section) in sections.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("\n{name}");
        section();
    }
}

pub fn target(what: &str, figure: f64, wanted: impl std::ops::RangeBounds<f64> + std::fmt::Debug) {
    println!("  {what}: {figure:.3} (target {wanted:?}, {})", if wanted.contains(&figure) { "met" } else { "MISSED" });
}
