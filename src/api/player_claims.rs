//! What a player's JWT claims, in whichever claims its login keeps that.

use prost_types::Struct;
use prost_types::value::Kind;
use serde_json::{Map, Value as Json};

use crate::config::PlayerTokenConfig;
use crate::director::{Member, PlayerClaims};
use crate::model::{Invalid, Within, check_name, check_size, limits};
use crate::wire::Document;

pub fn read_claims(claims: &Json, config: &PlayerTokenConfig) -> Result<PlayerClaims, Invalid> {
    let id = read_name(find(claims, &config.player_claim)).within(&config.player_claim)?;
    let mut attributes = Struct::default();
    for name in &config.attribute_claims {
        attributes.fields.extend(read_attributes(&attributes_in(claims, name)).within(name)?.fields);
    }
    let mut party = vec![Member { id: id.clone(), attributes, avoid: read_block_list(claims)? }];
    for (index, member) in read_list(&claims["party"]).within("party")?.unwrap_or_default().iter().enumerate() {
        let mut member = read_member(member).within_item("party", index)?;
        match party.iter_mut().find(|known| known.id == member.id) {
            Some(first) => {
                member.attributes.fields.append(&mut first.attributes.fields);
                first.attributes = member.attributes;
                first.avoid.extend(member.avoid);
            }
            None => party.push(member),
        }
    }
    Ok(PlayerClaims { id, party, pools: read_names(&claims["pools"]).within("pools")? })
}

/// A claim by its whole name, which for Auth0 is a URL, or else by a path with dots. Null if there is none.
fn find<'a>(claims: &'a Json, name: &str) -> &'a Json {
    let inside = |(dot, _): (usize, _)| Some(find(claims.get(&name[..dot])?, &name[dot + 1..]));
    claims.get(name).or_else(|| name.match_indices('.').find_map(inside)).unwrap_or(&Json::Null)
}

/// What one entry of `attributesClaim` gives. Some logins have only texts, so an object may come as one.
fn attributes_in(claims: &Json, name: &str) -> Json {
    if name.ends_with([':', '/']) {
        let all = claims.as_object().into_iter().flatten();
        return all.filter_map(|(claim, value)| Some((claim.strip_prefix(name)?, value.clone()))).collect();
    }
    let value = find(claims, name);
    if let Some(object) = value.as_str().and_then(|text| serde_json::from_str::<Map<_, _>>(text).ok()) {
        return object.into();
    }
    match name.rsplit([':', '/', '.']).next().filter(|last| *last != "attributes") {
        Some(attribute) if !value.is_object() && !value.is_null() => [(attribute, value.clone())].into_iter().collect(),
        _ => value.clone(),
    }
}

/// An id, or an object of an id, attributes and a block list.
fn read_member(member: &Json) -> Result<Member, Invalid> {
    if !member.is_object() {
        return Ok(Member { id: read_name(member)?, ..Member::default() });
    }
    Ok(Member {
        id: read_name(&member["id"]).within("id")?,
        attributes: read_attributes(&member["attributes"]).within("attributes")?,
        avoid: read_block_list(member)?,
    })
}

fn read_block_list(owner: &Json) -> Result<Vec<String>, Invalid> {
    let ids = read_names(&owner["avoid"]).within("avoid")?.unwrap_or_default();
    check_size("avoid", ids.len(), limits::LIST_VALUES, "ids").map(|()| ids)
}

/// Ids are often whole numbers in the system that they come from.
fn read_name(value: &Json) -> Result<String, Invalid> {
    let name = match value {
        Json::String(text) => text.clone(),
        Json::Number(number) if !number.is_f64() => number.to_string(),
        _ => return Err(Invalid::new("", "must be a text")),
    };
    check_name("", &name).map(|()| name)
}

fn read_names(value: &Json) -> Result<Option<Vec<String>>, Invalid> {
    read_list(value)?.map(|names| names.iter().map(read_name).collect()).transpose()
}

/// A lone text stands for a list of one, as it does in `aud`.
fn read_list(value: &Json) -> Result<Option<&[Json]>, Invalid> {
    match value {
        Json::Null => Ok(None),
        Json::Array(items) => Ok(Some(items)),
        Json::String(_) => Ok(Some(std::slice::from_ref(value))),
        _ => Err(Invalid::new("", "must be a list")),
    }
}

/// Through the reader of requests, which refuses a number that would be rounded.
fn read_attributes(value: &Json) -> Result<Struct, Invalid> {
    let text = value.to_string();
    let read =
        Document::parse(&text, 1).and_then(|document| document.map(|document| document.read_value()).transpose());
    match read.map_err(|error| error.invalid)?.and_then(|value| value.kind) {
        Some(Kind::StructValue(attributes)) => Ok(attributes),
        Some(Kind::NullValue(_)) | None => Ok(Struct::default()),
        Some(_) => Err(Invalid::new("", "must be an object")),
    }
}
