//! Headers as RFC 9110 has them, and answers in words that suit HTTP.

use super::service::{Answer, Headers, Service};
use super::{HEADER, reads, serve};
use crate::workdir::{Workdir, assert_mentions};

const ROWS: &str = r#"[{"weights": 4000, "peak_bytes_per_s": 1e9, "tile": [4, 4], "fused": false}]"#;

fn with_card(dir: &Workdir) -> Service {
    let service = serve(dir.write("runs/memory/runs.csv", reads(1..9)));
    service.current_card("memory");
    service
}

fn predict(service: &Service, query: &str, headers: Headers) -> Answer {
    service.send("POST", &format!("/v1/cards/memory/predict{query}"), headers, ROWS)
}

#[test]
fn accept_goes_by_weight_and_the_most_specific_range_in_any_case() {
    let dir = Workdir::new();
    let service = with_card(&dir);
    let (csv, json) = ("text/csv; charset=utf-8", "application/json");
    for (content_type, accept, expected) in [
        ("Application/JSON; charset=UTF-8", "*/*", json),
        ("application/x-ndjson", "text/html", json),
        ("text/plain; note=json", "*/*", csv),
        ("text/plain", "APPLICATION/JSON", json),
        ("text/plain", "application/json, text/plain, */*", json),
        ("text/plain", "text/csv;q=0.2, application/*;Q=0.9", json),
        ("text/plain", "text/csv;q=0, */*", json),
        ("text/plain", "application/json-seq, *; q=.2", csv),
        (json, "application/json;q=0", csv),
        (json, "application/json; q=0.5, text/*", csv),
        (json, "text/html;note=\"a,text/csv\"", json),
    ] {
        let answer = predict(&service, "", &[("Content-Type", content_type), ("Accept", accept)]).is(200);
        assert_eq!(answer.header("content-type"), Some(expected), "{content_type}, {accept}");
    }
    predict(&service, "", &[("Accept", "*/*;q=0")]).is(406);
    predict(&service, "?format=csv", &[("Accept", "*/*;q=0")]).is(200);
}

#[test]
fn typed_gives_a_tables_own_values_their_types() {
    let dir = Workdir::new();
    let service = with_card(&dir);
    assert_eq!(predict(&service, "?format=json", &[]).json()[0]["tile"], "[4,4]");
    let row = &predict(&service, "?typed=true&best=true", &[]).is(200).json()[0];
    assert_eq!((row["tile"][1].as_u64(), row["fused"].as_bool()), (Some(4), Some(false)));
    assert_mentions(&predict(&service, "?typed=true&format=csv", &[]).refusal(400), &["no types"]);
}

#[test]
fn a_coded_body_is_refused_and_every_refusal_is_in_the_description() {
    let dir = Workdir::new();
    let service = with_card(&dir);
    let api = service.get("/openapi.json").json();
    for route in
        ["/v1/datasets/{name}/runs", "/v1/cards/{name}/predict", "/v1/cards/{name}/explain", "/v1/cards/{name}/suggest"]
    {
        let send =
            |method, name, headers: Headers, body| service.send(method, &route.replace("{name}", name), headers, body);
        let runs = reads(9..11);
        assert!(send("POST", "memory", &[("Content-Encoding", "Identity")], &runs).status < 300);
        let coded = send("POST", "memory", &[("Content-Encoding", "br")], &runs).is(415);
        assert_eq!(coded.header("accept-encoding"), Some("identity"));
        let refusals = [
            coded,
            send("POST", "memory", &[], "PK\x03\x04").is(415),
            send("POST", "memory", &[], "a,b\n1,2\n").is(400),
            send("POST", "memory", &[("Origin", "http://example.com")], "").is(403),
            send("PUT", "memory", &[], "").is(405),
            send("POST", ".other", &[], &runs),
        ];
        let listed = api["paths"][route]["post"]["responses"].as_object().unwrap();
        assert!(
            ["401", "408", "413", "500"].iter().all(|status| listed.contains_key(*status))
                && !listed.contains_key("default")
        );
        refusals
            .iter()
            .for_each(|answer| assert!(listed.contains_key(&answer.status.to_string()), "{route}: {answer:?}"));
    }
}

#[test]
fn no_remedy_names_a_flag_of_the_command() {
    let dir = Workdir::new();
    let service = with_card(&dir);
    for (body, remedy) in [
        (format!("{HEADER}lots,1e9,1\n"), "Correct the cell, or leave the row out."),
        (format!("{HEADER}-1,1e9,1\n"), "leave the row out."),
        ("weights;peak_bytes_per_s;seconds\n1.000;1e9;1\n".to_owned(), "set `decimal` in the data set's manifest"),
        ("weights,peak_bytes,seconds\n1,1e9,1\n".to_owned(), "`peak_bytes_per_s = \""),
        ("a,us\n1,2\n".to_owned(), "`measured = \"us\"`"),
        ("1,2\n3,4\n".to_owned(), "the manifest's `header`"),
        (format!("seconds,{HEADER}1,1,1e9,1\n"), "the manifest's `header`"),
        (
            format!("{{\"a\": {0}, \"b\": {0}}}", ROWS.replace("\"tile\": [4, 4]", "\"seconds\": 1")),
            "the manifest's `rows`",
        ),
    ] {
        let problem = service.post_runs("memory", &body).is(400).json();
        assert_mentions(problem["remedy"].as_str().unwrap(), &[remedy]);
        assert!(!problem.to_string().contains("--"), "{problem}");
    }
}
