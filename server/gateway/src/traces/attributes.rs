//! What a span's attributes say was used, and for whom. Of each list of names, the first that is there wins.

use std::str::FromStr;

use capstan_rules::input::MAX_COUNT;
use capstan_rules::{Subject, TenantId, Usage, UsageReport};

use super::otlp::Attribute;

const INPUT: &[&str] = &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"];
const OUTPUT: &[&str] = &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"];
const TOTAL: &[&str] = &["gen_ai.usage.total_tokens"];
const CACHE_READ: &[&str] = &["gen_ai.usage.cache_read.input_tokens"];
const CACHE_WRITE: &[&str] =
    &["gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens"];
/// The name that was asked for, as on the other routes, where it is also the one that is priced.
const MODEL: &[&str] = &["gen_ai.request.model", "gen_ai.response.model"];
const RESPONSE_ID: &[&str] = &["gen_ai.response.id"];
const SUBJECT: &[&str] = &["capstan.subject", "user.id", "enduser.id"];
const TENANT: &[&str] = &["capstan.tenant_id", "tenant.id", "tenant_id"];
/// Tokens are counted even if the span does not say whose they are.
const UNNAMED_MODEL: &str = "unknown";

/// Whom usage is for.
#[derive(Clone)]
pub struct Party {
    pub subject: Option<Subject>,
    pub tenant: Option<TenantId>,
}

#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a [Attribute]);

impl Attributes<'_> {
    pub fn party(self, otherwise: &Party) -> Result<Party, String> {
        Ok(Party {
            subject: self.get(SUBJECT)?.or_else(|| otherwise.subject.clone()),
            tenant: self.get(TENANT)?.or_else(|| otherwise.tenant.clone()),
        })
    }

    /// `None` for a span that states no usage. A fault in its resource matters only to one that does.
    pub fn usage(self, of_resource: &Result<Party, String>) -> Result<Option<UsageReport>, String> {
        let Some(tokens) = self.tokens()? else { return Ok(None) };
        let Party { subject, tenant } = self.party(of_resource.as_ref()?)?;
        let model = self.get(MODEL)?.or_else(|| UNNAMED_MODEL.parse().ok());
        Ok(Some(UsageReport {
            id: None,
            response_id: self.get(RESPONSE_ID)?,
            model,
            tenant,
            subject,
            tokens,
        }))
    }

    fn tokens(self) -> Result<Option<Usage>, String> {
        let count = |names| Ok::<_, String>(self.get(names)?.map(|Count(count)| count));
        let (input, output, total) = (count(INPUT)?, count(OUTPUT)?, count(TOTAL)?);
        if input.or(output).or(total).is_none() {
            return Ok(None);
        }
        let (cache_read, cache_write) = (count(CACHE_READ)?.unwrap_or(0), count(CACHE_WRITE)?.unwrap_or(0));
        let (cached, total, output) = (cache_read + cache_write, total.unwrap_or(0), output.unwrap_or(0));
        let input = input.unwrap_or((total - output).max(0));
        // The convention puts cached tokens inside the input. An input too small for that has left them out.
        let input = if cached <= input { input - cached } else { input };
        // What a total has beyond its parts is reasoning, which is billed as output.
        let output = output.max(total - input - cached);
        Ok(Some(Usage { input, output, cache_read, cache_write, ..Usage::default() }))
    }

    fn get<T: FromStr<Err = String>>(self, names: &[&str]) -> Result<Option<T>, String> {
        let read = |name: &&str| {
            let text = self.0.iter().find(|attribute| attribute.key == *name)?.value.text()?;
            Some(text.parse().map_err(|why| format!("{name}: {why}")))
        };
        names.iter().find_map(read).transpose()
    }
}

/// JavaScript has one kind of number, so a count may come as `120.0`.
struct Count(i64);

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_count = |number: &f64| number.fract() == 0.0 && (0.0..=MAX_COUNT as f64).contains(number);
        let count = text.parse().ok().filter(is_count).map(|number| Self(number as i64));
        count.ok_or_else(|| format!("Expected a whole number from 0 to {MAX_COUNT}."))
    }
}
