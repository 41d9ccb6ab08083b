//! Encodes a response, within the bounds on its size and on that of a message in it.

use std::cmp::Reverse;

use bytes::Bytes;
use fkw_crossplane::proto::{RunFunctionResponse, Severity};
use fkw_crossplane::{Masker, Request};
use fkw_program::{Problem, Size};
use prost::Message;

/// A program's output may be this many times the largest response. One that is only somewhat too large
/// is then still applied, and the error can say which resources are to blame.
pub const OUTPUT_ALLOWANCE: usize = 2;
/// The sandbox has already cut its own messages. This spares them a second cut for the words around them.
const FRAMING_BYTES: usize = 256;
const LARGEST_SHOWN: usize = 3;

pub struct Response {
    /// A `RunFunctionResponse`.
    pub bytes: Bytes,
    /// The message of its fatal result, if it has one.
    pub fatal: Option<String>,
    pub(crate) was_too_large: bool,
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub max_response_size: usize,
    pub max_error_size: usize,
}

impl Bounds {
    /// A response that is too large is replaced by a fatal result.
    pub fn encode(&self, request: &Request, masker: &Masker, mut response: RunFunctionResponse) -> Response {
        masker.mask_response(&mut response);
        self.cut_fatal_message(&mut response);
        let mut bytes = response.encode_to_vec();
        let was_too_large = bytes.len() > self.max_response_size;
        if was_too_large {
            let mut message = self.explain_excess(&response, bytes.len());
            self.mask_and_cut(masker, &mut message);
            response = request.fail(message);
            bytes = response.encode_to_vec();
        }
        Response { bytes: bytes.into(), fatal: response.fatal_message().map(str::to_owned), was_too_large }
    }

    /// Masks every text in a problem.
    pub fn mask_problem(&self, masker: &Masker, problem: &mut Problem) {
        let Problem { place, field, label: _, text, excerpt, notes } = problem;
        let texts = place.iter_mut().map(|place| &mut place.file).chain(field).chain([text]);
        texts.chain(excerpt.iter_mut().flatten()).for_each(|text| self.mask_and_cut(masker, text));
        notes.iter_mut().for_each(|note| self.mask_problem(masker, note));
    }

    fn mask_and_cut(&self, masker: &Masker, message: &mut String) {
        // Masking a longer text would be wasted.
        Self { max_error_size: 2 * self.max_error_size, ..*self }.cut(message);
        masker.mask(message);
        self.cut(message);
    }

    fn cut(&self, message: &mut String) {
        if message.len() > self.max_error_size + FRAMING_BYTES {
            message.truncate(message.floor_char_boundary(self.max_error_size));
            message.push_str(&format!("... (cut at {} by --max-error-size)", Size(self.max_error_size)));
        }
    }

    fn cut_fatal_message(&self, response: &mut RunFunctionResponse) {
        let fatal = response.results.iter_mut().filter(|result| result.severity() == Severity::Fatal);
        fatal.for_each(|result| self.cut(&mut result.message));
    }

    fn explain_excess(&self, response: &RunFunctionResponse, size: usize) -> String {
        let desired = response.desired.as_ref();
        let mut parts = vec![
            (
                desired.and_then(|state| state.composite.as_ref()).map_or(0, Message::encoded_len),
                "the XR".into(),
            ),
            (response.context.as_ref().map_or(0, |context| context.len()), "the context".into()),
            (response.results.iter().map(Message::encoded_len).sum(), "the events".into()),
            (response.conditions.iter().map(Message::encoded_len).sum(), "the conditions".to_owned()),
        ];
        let mut resources: Vec<_> = desired.iter().flat_map(|state| &state.resources).collect();
        resources.sort_by_key(|(_, resource)| Reverse(resource.body().len()));
        parts.extend(
            resources.iter().take(LARGEST_SHOWN).map(|(name, it)| (it.body().len(), format!("{name:?}"))),
        );
        parts.sort_by_key(|(size, _)| Reverse(*size));

        let largest = parts.iter().take(LARGEST_SHOWN).filter(|(size, _)| *size > 0);
        format!(
            "the response is {} with {} resources, past the limit of {} (--max-response-size); the largest are {}",
            Size(size),
            resources.len(),
            Size(self.max_response_size),
            largest.map(|(size, name)| format!("{name} ({})", Size(*size))).collect::<Vec<_>>().join(", "),
        )
    }

    /// The cause for an output that the sandbox would not even return.
    pub fn output_excess(&self) -> String {
        let limit = Size(self.max_response_size);
        format!("the program's result is far past the size limit of {limit} (--max-response-size)")
    }
}
