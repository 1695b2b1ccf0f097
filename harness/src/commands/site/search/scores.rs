//! Scores every document for every word with the `bm25` crate, so that the page has only to add them up.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use pagefind_stem::{Algorithm, Stemmer};
use serde::Serialize;

use super::documents::Document;
use super::words::{self, FILLERS};

/// How many times a word counts in a title, and among the other names of a document's subject.
const IN_TITLE: usize = 5;
const IN_KEYWORDS: usize = 2;
/// BM25's `k1`. With its usual 1.2, a word in a title would count for little more than one in the text.
const SATURATION: f32 = 3.0;

/// The words that share a stem, and then each document that has one of them, as its number and its score.
#[derive(Serialize)]
pub struct Term(Vec<String>, Vec<(usize, u32)>);

/// Reads text that is already stems.
struct Spaced;

impl Tokenizer for Spaced {
    fn tokenize(&self, stems: &str) -> Vec<String> {
        stems.split_ascii_whitespace().map(String::from).collect()
    }
}

pub fn terms(documents: &[Document]) -> Vec<Term> {
    let stemmer = Stemmer::create(Algorithm::English);
    let fillers = FILLERS.split(' ').map(|filler| (filler.to_owned(), String::new()));
    let mut stem_of: HashMap<String, String> = fillers.collect();
    let mut stems = |text: &str| {
        let mut stems = String::new();
        for word in words::of(text) {
            stems += stem_of.entry(word).or_insert_with_key(|word| stemmer.stem(word).into());
            stems.push(' ');
        }
        stems
    };
    let weighted = |document: &Document| {
        let (title, keywords) = (stems(&document.title), stems(&document.keywords));
        title.repeat(IN_TITLE) + &keywords.repeat(IN_KEYWORDS) + &stems(&document.text)
    };
    let texts = Vec::from_iter(documents.iter().map(weighted));
    let corpus = Vec::from_iter(texts.iter().map(String::as_str));
    let builder = EmbedderBuilder::<u64, _>::with_tokenizer_and_fit_to_corpus(Spaced, &corpus);
    let embedder = builder.k1(SATURATION).build();
    let mut scorer = Scorer::new();
    for (number, text) in corpus.iter().enumerate() {
        // The scorer searches an embedding from its start, and that repeats a word each time it occurs.
        let (mut embedding, mut seen) = (embedder.embed(text), HashSet::new());
        embedding.0.retain(|word| seen.insert(word.index));
        scorer.upsert(&number, embedding);
    }

    let mut words_of = BTreeMap::<_, BTreeSet<_>>::new();
    for (word, stem) in stem_of {
        words_of.entry(stem).or_default().insert(word);
    }
    let term = |(stem, words): (String, BTreeSet<String>)| {
        let matches = scorer.matches(&embedder.embed(&stem)).into_iter();
        let mut scores = Vec::from_iter(matches.map(|found| {
            (found.id, (10.0 * found.score * documents[found.id].weight).ceil() as u32)
        }));
        scores.sort_unstable();
        Term(words.into_iter().collect(), scores)
    };
    words_of.into_iter().map(term).collect()
}
