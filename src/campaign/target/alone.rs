//! The Rust engine and the canon decoder by themselves, on raw bytes. A panic is the finding.

use classad::{Ad, Form, Match, Pool, Reader, Settings};

use crate::model::{FUZZING_NOW, canon};

const STEPS: u64 = 200_000;
/// Each of these is matched with each.
const MOST_MATCHED: usize = 4;

pub fn check_alone(bytes: &[u8]) {
    check_decoder(bytes);
    let settings =
        Settings::new().with_now(FUZZING_NOW).with_step_limit(STEPS).with_random(|| 1 << 62);
    let mut ads = Vec::new();
    for ad in Reader::new(bytes, &settings) {
        match ad {
            Ok(ad) => {
                let values = encoded_values(&ad, &settings);
                if let Some(encoded) = &values {
                    check_damaged(encoded.clone(), bytes);
                }
                check_round_trips(&ad, values.as_deref(), &settings);
                ads.extend((ads.len() < MOST_MATCHED).then_some(ad));
            }
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    check_pool(&ads, &settings);
}

fn check_pool(ads: &[Ad], settings: &Settings) {
    let pool = Pool::new(ads);
    for job in ads {
        for (slot, verdict) in ads.iter().zip(pool.matches(job, settings)) {
            let alone = Match::new(job, slot, settings).is_symmetric();
            assert!(alone.is_err() || alone == verdict, "a pool changes a verdict");
        }
    }
}

fn encoded_values(ad: &Ad, settings: &Settings) -> Option<Vec<u8>> {
    ad.evaluate_all(settings).ok().as_ref().map(canon::encode)
}

fn check_decoder(bytes: &[u8]) {
    if let Some(value) = canon::decode(bytes) {
        let again = canon::encode(&value);
        assert_eq!(
            canon::decode(&again).as_ref().map(canon::encode),
            Some(again),
            "decoding must undo encoding"
        );
    }
}

/// Raw bytes are seldom a valid encoding, so the decoder also gets a valid one: whole, truncated,
/// and with one byte replaced from the input.
fn check_damaged(mut encoded: Vec<u8>, input: &[u8]) {
    let at = input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % encoded.len();
    check_decoder(&encoded);
    check_decoder(&encoded[..at]);
    encoded[at] = input[at % input.len()];
    check_decoder(&encoded);
}

fn check_round_trips(ad: &Ad, values: Option<&[u8]>, settings: &Settings) {
    // Printing may add parentheses or respell a literal. That changes the result of functions that
    // turn an expression into text, such as `unparse`, so their ads' values are not compared.
    let text = ad.to_string().to_ascii_lowercase();
    let shows_spelling =
        ["str", "join", "upper", "lower", "version", "unparse", "unresolved", "eval"]
            .iter()
            .any(|word| text.contains(word));
    for form in [Form::New, Form::Long, Form::Json, Form::Xml] {
        let Ok(printed) = ad.print(form) else { continue };
        let again = match Ad::parse(&printed, form, settings) {
            Ok(again) => again,
            // The added parentheses count towards the limit.
            Err(error) if error.cause().contains("1000 levels") => continue,
            Err(error) => panic!("{form:?} does not read back: {error}"),
        };
        assert_eq!(ad.len(), again.len(), "{form:?} loses an attribute");
        if let (false, Some(before), Some(after)) =
            (shows_spelling, values, encoded_values(&again, settings))
        {
            assert_eq!(
                bstr::BStr::new(before),
                bstr::BStr::new(&after),
                "{form:?} changes a value"
            );
        }
    }
}
