//! The keys of a JSON Web Key Set.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use serde::Deserialize;
use serde_json::Value as Json;

/// No signature of a smaller or larger modulus is checked.
const RSA_BYTES: std::ops::RangeInclusive<usize> = 256..=1_024;
/// So many keys that are passed over are named.
const MOST_NAMED: usize = 20;

/// A key, with the one algorithm for which it is good.
#[derive(Clone)]
pub struct Key {
    pub id: Option<String>,
    pub algorithm: Algorithm,
    pub material: DecodingKey,
}

/// The usable keys of a set, and in words the others that a login publishes beside them.
pub fn read_key_set(text: &str) -> Result<(Vec<Key>, Vec<String>), String> {
    let set: Json = serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
    let listed = set["keys"].as_array().ok_or(r#"is not a key set, which is {"keys": [...]}"#)?;
    let (mut keys, mut passed_over) = (Vec::new(), Vec::new());
    for (index, listed_key) in listed.iter().enumerate() {
        match read_key(listed_key) {
            Ok(key) => keys.push(key),
            Err(problem) if passed_over.len() < MOST_NAMED => {
                let id = listed_key["kid"].as_str().map(|id| format!(", with the kid {id:.64?},")).unwrap_or_default();
                passed_over.push(format!("keys[{index}]{id} {problem}"));
            }
            Err(_) => {}
        }
    }
    match passed_over.first().filter(|_| keys.is_empty()) {
        Some(first) => Err(format!("holds no public signing key of type RSA, P-256, P-384 or Ed25519; {first}")),
        None => Ok((keys, passed_over)),
    }
}

fn read_key(listed: &Json) -> Result<Key, &'static str> {
    const UNKNOWN: &str = "is not a public key of type RSA, P-256, P-384 or Ed25519";
    let mut jwk = Jwk::deserialize(listed).map_err(|_| UNKNOWN)?;
    let usual = match &mut jwk.algorithm {
        AlgorithmParameters::RSA(key) => {
            let (modulus, exponent) = (unsigned(&key.n)?, unsigned(&key.e)?);
            if !RSA_BYTES.contains(&modulus.len()) {
                return Err("is an RSA key of under 2,048 bits or over 8,192");
            }
            (key.n, key.e) = (URL_SAFE_NO_PAD.encode(modulus), URL_SAFE_NO_PAD.encode(exponent));
            Algorithm::RS256
        }
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => Algorithm::ES256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => Algorithm::ES384,
        AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => Algorithm::EdDSA,
        _ => return Err(UNKNOWN),
    };
    if jwk.common.public_key_use.as_ref().is_some_and(|purpose| *purpose != PublicKeyUse::Signature) {
        return Err("is not for signatures");
    }
    let algorithm = jwk.common.key_algorithm.map_or(Some(usual), |stated| stated.to_string().parse().ok());
    let algorithm = algorithm.filter(|algorithm| algorithm.family() == usual.family());
    Ok(Key {
        algorithm: algorithm.ok_or("has an alg that is no signature of its type")?,
        material: DecodingKey::from_jwk(&jwk).map_err(|_| "is malformed")?,
        id: jwk.common.key_id,
    })
}

/// Java writes a big integer with a zero byte for its sign.
fn unsigned(encoded: &str) -> Result<Vec<u8>, &'static str> {
    let bytes =
        URL_SAFE_NO_PAD.decode(encoded.trim_end_matches('=')).map_err(|_| "has a number that is not in base64url")?;
    Ok(bytes.into_iter().skip_while(|byte| *byte == 0).collect())
}
