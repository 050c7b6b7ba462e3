//! Checking players' JWTs.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use parking_lot::Mutex;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::player_claims::read_claims;
use super::public_keys::Key;
use crate::config::PlayerTokenConfig;
use crate::director::PlayerClaims;
use crate::model::{Invalid, Latest, Time, check_size, limits};
use crate::state::system_time;

/// The login's clock may be this many seconds ahead. It does not make a token last longer.
const CLOCK_SKEW_SECONDS: u64 = 5;
const REMEMBERED_TOKENS: usize = 100_000;
/// As seconds, it is in the year 5138. As milliseconds, it was in 1973.
const LATEST_EXPIRY_SECONDS: f64 = 1e11;

/// Holds every key that may sign a player's token.
pub struct Verifier {
    config: PlayerTokenConfig,
    keys: Vec<(Key, Validation)>,
    /// The hashes of tokens that have passed under these keys and rules. Checking a public key's signature costs more
    /// than the rest of a call, and a player makes many calls with one token.
    passed: Mutex<Latest<[u8; 32], (), REMEMBERED_TOKENS>>,
}

pub enum TokenError {
    NoJwt,
    /// No key has its `kid` and algorithm. A newer set of keys may.
    NoKey(Algorithm),
    Invalid(String),
}

impl Verifier {
    pub fn new(config: &PlayerTokenConfig, published: &[Key]) -> Self {
        let secret =
            config.secret.as_ref().and_then(|secret| DecodingKey::from_secret(secret.reveal().ok()?.as_bytes()).ok());
        let secret = secret.map(|material| Key { id: None, algorithm: Algorithm::HS256, material });
        let with_rules = |key: Key| {
            let mut rules = Validation::new(key.algorithm);
            // `read` checks the audience, as the library lets one of another type through.
            (rules.leeway, rules.validate_nbf, rules.validate_aud) = (CLOCK_SKEW_SECONDS, true, false);
            if let Some(issuer) = &config.issuer {
                rules.set_issuer(&[issuer]);
                rules.required_spec_claims.insert("iss".into());
            }
            (key, rules)
        };
        Self {
            config: config.clone(),
            keys: secret.into_iter().chain(published.iter().cloned()).map(with_rules).collect(),
            passed: Mutex::default(),
        }
    }

    /// A token's claims, and when it expires.
    pub fn verify(&self, token: &str) -> Result<(PlayerClaims, Time), TokenError> {
        check_size("", token.len(), limits::PLAYER_TOKEN_BYTES, "bytes")?;
        let hash: [u8; 32] = Sha256::digest(token).into();
        if self.passed.lock().get(&hash).is_some() {
            // Only its expiry can have changed, which `read` checks.
            let claims = jsonwebtoken::dangerous::insecure_decode_claims::<Json>(token);
            return self.read(&claims.map_err(|error| explain(error.kind()))?);
        }
        let header = jsonwebtoken::decode_header(token).map_err(|_| TokenError::NoJwt)?;
        let fits = |key: &Key| {
            key.algorithm == header.alg && (key.id.is_none() || header.kid.is_none() || key.id == header.kid)
        };
        let mut failure = TokenError::NoKey(header.alg);
        for (key, rules) in self.keys.iter().filter(|(key, _)| fits(key)) {
            match jsonwebtoken::decode::<Json>(token, &key.material, rules) {
                Ok(decoded) => {
                    self.passed.lock().insert(hash, ());
                    return self.read(&decoded.claims);
                }
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => failure = explain(error.kind()),
                Err(error) => return Err(explain(error.kind())),
            }
        }
        Err(failure)
    }

    fn read(&self, claims: &Json) -> Result<(PlayerClaims, Time), TokenError> {
        let seconds = claims["exp"].as_f64().unwrap_or_default();
        if seconds >= LATEST_EXPIRY_SECONDS {
            return Err(TokenError::Invalid("has an exp in milliseconds, and would never expire; give seconds".into()));
        }
        let expiry = Time::from_seconds(seconds);
        if expiry <= system_time() {
            return Err(explain(&ErrorKind::ExpiredSignature));
        }
        self.check_audience(&claims["aud"])?;
        Ok((read_claims(claims, &self.config)?, expiry))
    }

    /// A hosted login signs all of its customers' tokens with the same keys, and only `aud` tells their games apart.
    fn check_audience(&self, claim: &Json) -> Result<(), TokenError> {
        let named = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
        let problem = match &self.config.audiences[..] {
            [] if named.iter().all(Json::is_null) => return Ok(()),
            [] => "has an aud, and the server asks for none; if it is your game's, set tokens.player.audience",
            asked if asked.iter().any(|audience| named.iter().any(|name| name == audience)) => return Ok(()),
            _ if claim.is_null() => "needs a valid aud claim",
            _ => "is for another audience",
        };
        Err(TokenError::Invalid(problem.into()))
    }
}

impl TokenError {
    /// Whether fetching the public keys again could help.
    pub fn may_be_a_new_key(&self) -> bool {
        matches!(self, TokenError::NoKey(algorithm) if algorithm.family() != AlgorithmFamily::Hmac)
    }
}

impl std::fmt::Display for TokenError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            TokenError::NoJwt => f.write_str("the token is not one of this server's, nor a signed JWT"),
            TokenError::NoKey(algorithm) => {
                write!(f, "no key fits the player token's kid and its algorithm, {algorithm:?}")
            }
            TokenError::Invalid(problem) => write!(f, "the player token {problem}"),
        }
    }
}

impl From<Invalid> for TokenError {
    fn from(invalid: Invalid) -> Self {
        TokenError::Invalid(format!("cannot be used: {invalid}"))
    }
}

fn explain(error: &ErrorKind) -> TokenError {
    TokenError::Invalid(match error {
        ErrorKind::InvalidSignature => "has a wrong signature".into(),
        ErrorKind::ExpiredSignature => "has expired".into(),
        ErrorKind::ImmatureSignature => "is not valid yet, by its nbf".into(),
        ErrorKind::InvalidIssuer => "is from another issuer".into(),
        ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
            format!("needs a valid {claim} claim")
        }
        _ => "is malformed".into(),
    })
}
