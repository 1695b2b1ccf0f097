//! The words by which `explain` recognises errors in a line, for `assets/read-line.js`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::error_page::page_name;
use crate::commands::explain::known::{self, FAMILIES, Family, Phrase, Wording};
use crate::commands::explain::wordings::{self, Pattern};
use crate::commands::explain::{numbers, recorded, settle, sighting, words};

fn phrase(phrase: &Phrase) -> Value {
    let kind = match phrase.wording {
        Wording::Distinct => "distinct",
        Wording::Common => "common",
        Wording::Implied => "implied",
    };
    json!({ "text": phrase.text.to_lowercase(), "kind": kind, "page": page_name(phrase.error) })
}

fn wording(wording: &Pattern) -> Value {
    let family = Family::named(wording.target);
    json!({
        "slight": wording.is_slight,
        "mark": wording.mark,
        "pattern": wording.pattern,
        "family": family.map(Family::name),
        "page": known::by_key(wording.target).filter(|_| family.is_none()).map(page_name),
    })
}

pub fn json() -> Value {
    let family = |(family, name, prefix): &(Family, &str, &str)| json!({ "name": name, "prefix": prefix, "needsPattern": family.needs_pattern() });
    json!({
        "families": Vec::from_iter(FAMILIES.iter().map(family)),
        "phrases": Vec::from_iter(known::phrases().iter().map(phrase)),
        "wordings": Vec::from_iter(wordings::all().iter().map(wording)),
        "removedNames": BTreeSet::from_iter(recorded::removed_names().into_keys()),
        "labels": numbers::LABELS[..],
        "driverCalls": words::DRIVER_CALLS[..],
        "openclCalls": words::OPENCL_CALLS[..],
        "foreign": words::FOREIGN[..],
        "supposing": sighting::SUPPOSING[..],
        "dismissing": sighting::DISMISSING[..],
        "probing": sighting::PROBING[..],
        "routine": sighting::ROUTINE[..],
        "disused": settle::DISUSED[..],
    })
}
