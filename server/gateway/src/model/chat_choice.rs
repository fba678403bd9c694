//! One choice of a streamed chat completion, whose calls are put together from their pieces.

use indexmap::IndexMap;

use super::BYTES_PER_CALL;
use super::chat::Form;
use super::client::Stop;
use super::judge::Judge;
use super::object::{Edit, Json, Object};
use super::relay::Outlet;

type Fields = IndexMap<String, Json>;

#[derive(Default)]
pub struct Choice {
    pub has_text: bool,
    pub has_finished: bool,
    calls: Vec<Call>,
    /// The first so many calls have reached the client, in part or whole, or have been refused.
    begun: usize,
    decided: usize,
    /// Clients use an index as a place in a list, so the ones that they get have no gaps.
    next_index: usize,
}

struct Call {
    form: Form,
    upstream_index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Its other fields, such as a signature that the model wants back.
    fields: Fields,
    /// Those beside its name and arguments.
    inner_fields: Fields,
    /// Once the client has some of it.
    index: Option<usize>,
}

impl Choice {
    pub fn is_undecided(&self) -> bool {
        self.decided < self.calls.len()
    }

    pub fn has_sent_calls(&self) -> bool {
        self.calls.iter().any(|call| call.index.is_some())
    }

    /// Takes a piece of a call, and gives what the client may have of it now.
    pub fn add(
        &mut self,
        form: Form,
        piece: &Object,
        judge: &Judge,
        kept_bytes: &mut usize,
    ) -> Result<Option<(Form, Json)>, Stop> {
        let (upstream_index, id) = (piece.get("index")?, piece.text("id"));
        // Some servers leave the index out, or give every call the same one.
        let is_same = |call: &Call| {
            (call.form == Form::Legacy) == (form == Form::Legacy)
                && (upstream_index.is_none() || call.upstream_index == upstream_index)
                && (id.is_empty() || call.id.is_empty() || call.id == id || form.read(piece).0.is_empty())
        };
        let place = self.calls.iter().rposition(is_same).unwrap_or_else(|| {
            let (id, name, arguments, fields, inner_fields) = Default::default();
            self.calls.push(Call {
                form,
                upstream_index,
                id,
                name,
                arguments,
                fields,
                inner_fields,
                index: None,
            });
            *kept_bytes += BYTES_PER_CALL;
            self.calls.len() - 1
        });
        let call = self.calls.get_mut(place).filter(|_| place >= self.decided);
        let call = call.ok_or(Stop::Garbled("more of a tool call after its end"))?;

        let (name, arguments) = call.form.read(piece);
        *kept_bytes += name.len() + arguments.len();
        call.arguments.push_str(&arguments);
        // Some repeat the name in every piece.
        if !name.is_empty() && name != call.name {
            if call.index.is_some() {
                return Err(Stop::Garbled("a tool call whose name changed"));
            }
            call.name.push_str(&name);
        }
        if call.id.is_empty() {
            call.id = id.into_owned();
        }
        let (inner_key, arguments_key) = call.form.fields();
        let (empty, inner) = (Object::default(), piece.or_empty::<Object>(inner_key).unwrap_or_default());
        let (outer, inner) = if call.form == Form::Legacy { (&empty, piece) } else { (piece, &inner) };
        let new_fields = keep(&mut call.fields, outer, &["index", "function", "custom"], kept_bytes);
        let new_inner = keep(&mut call.inner_fields, inner, &["name", arguments_key], kept_bytes);

        if call.index.is_some() {
            return Ok(Some(call.piece(new_fields, new_inner, &arguments)));
        }
        // The name is whole once the arguments begin. A call does not overtake one that is kept back.
        if place == self.begun && !call.arguments.is_empty() && !judge.may_stop(&call.name) {
            self.begun += 1;
            return Ok(Some(call.begin(&mut self.next_index)));
        }
        Ok(None)
    }

    /// The sentences for the refused calls, and the allowed ones that were kept back.
    pub async fn decide(
        &mut self,
        outlet: &mut Outlet<'_>,
    ) -> Result<(Vec<String>, Vec<(Form, Json)>), Stop> {
        let (mut sentences, mut allowed) = (Vec::new(), Vec::new());
        for call in self.calls.iter_mut().skip(self.decided) {
            let proposal = call.form.proposal((call.name.clone(), call.arguments.clone()));
            match (outlet.client.during(outlet.judge.refusal(&proposal)).await?, call.index) {
                (Some(sentence), Some(_)) => return Err(Stop::too_late(sentence)),
                (Some(sentence), None) => sentences.push(sentence),
                (None, None) => allowed.push(call.begin(&mut self.next_index)),
                (None, Some(_)) => {}
            }
        }
        (self.begun, self.decided) = (self.calls.len(), self.calls.len());
        Ok((sentences, allowed))
    }
}

impl Call {
    /// All that has come so far, as one piece.
    fn begin(&mut self, next_index: &mut usize) -> (Form, Json) {
        self.index = Some(*next_index);
        *next_index += usize::from(self.form != Form::Legacy);
        let inner = with(Edit::default().set("name", &self.name), &self.inner_fields);
        self.piece(with(Edit::default(), &self.fields), inner, &self.arguments)
    }

    fn piece(&self, fields: Edit, inner: Edit, arguments: &str) -> (Form, Json) {
        let (inner_key, arguments_key) = self.form.fields();
        let inner = inner.set(arguments_key, &arguments);
        match self.form {
            Form::Legacy => (self.form, inner.json()),
            form => (form, fields.set("index", &self.index).set(inner_key, &inner).json()),
        }
    }
}

/// Keeps the first value of each field that is not `known`, and gives those that are new.
fn keep<'a>(kept: &mut Fields, piece: &'a Object, known: &[&str], kept_bytes: &mut usize) -> Edit<'a> {
    let mut new = Edit::default();
    for (key, value) in piece.fields() {
        // A client that ignores case would take `Name` for the name that was decided.
        let is_known = known.iter().any(|name| key.to_uppercase() == name.to_uppercase());
        if !is_known && !kept.contains_key(key) && piece.has(key) && value.get() != r#""""# {
            *kept_bytes += key.len() + value.get().len() + size_of::<(String, Json)>();
            kept.insert(key.to_owned(), value.to_owned());
            new = new.set(key, &value);
        }
    }
    new
}

fn with<'a>(edit: Edit<'a>, fields: &'a Fields) -> Edit<'a> {
    fields.iter().fold(edit, |edit, (key, value)| edit.set(key, value))
}
