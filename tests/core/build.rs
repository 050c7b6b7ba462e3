#[path = "../../build/protos.rs"]
mod protos;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    protos::generate("../../proto", std::env::var("OUT_DIR")?.as_ref())
}
