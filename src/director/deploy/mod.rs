//! Changing pools' settings and rules, from config.json or the Admin service, and trying a change first.

mod arrivals;
mod pool_writer;
mod publish;
mod settings;
mod shadows;
mod trials;
mod versions;

pub use self::arrivals::Arrivals;
pub use self::pool_writer::{PoolWriter, PublishError};
pub use self::publish::Publisher;
pub use self::settings::Deployer;
pub use self::shadows::Shadows;
pub use self::trials::Trials;
