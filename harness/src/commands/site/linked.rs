//! Text, with the name of the error page that explains it.

use serde::Serialize;

use super::symptom::{self, Symptom};
use crate::model::case::Case;
use crate::model::observation::{FailedCall, Observation};

#[derive(Clone, PartialEq, Serialize)]
pub struct Linked {
    pub text: String,
    pub error: Option<&'static str>,
}

impl Linked {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), error: None }
    }

    pub fn failure(call: &FailedCall) -> Self {
        let text = match call.message.as_str() {
            message if message.is_empty() || message == call.error => call.to_string(),
            message => format!("{call}: {message}"),
        };
        Self { text, error: symptom::page_of(&call.error).map(|status| status.name) }
    }

    pub fn symptom(case: &Case, seen: &Observation) -> Self {
        let Symptom { text, page, .. } = Symptom::of(case, seen);
        Self { text, error: page.map(|status| status.name) }
    }
}
