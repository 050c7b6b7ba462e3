mod cases;
mod contracts;
mod native_rules;
mod plans;
mod prices;
mod promises;
mod simulating;
mod simulator;
