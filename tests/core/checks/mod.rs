mod cases;
mod contracts;
mod native_rules;
mod plans;
mod promises;
mod simulating;
