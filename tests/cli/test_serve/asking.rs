//! `set`, totals and `explain` over HTTP.

use super::serve;
use crate::workdir::{Workdir, assert_mentions, repo};

#[test]
fn changes_totals_and_explanations_are_those_of_the_commands() {
    let (dir, plans) = (Workdir::new(), std::fs::read_to_string(repo("measurements/tilesim/plans.csv")).unwrap());
    let plans: String = plans.split_inclusive('\n').take(81).collect();
    dir.write("runs/chip/plans.csv", &plans);
    let service = serve(&dir);
    service.current_card("chip");
    let post = |request: &str| service.post(&format!("/v1/cards/chip/{request}"), &plans);
    let cases = [
        ("predict?set=c_mac=c_mac%2B9&best=true&set=c_pack%3D9", "predict --set c_mac=c_mac+9 --best --set c_pack=9"),
        ("predict?total=true&weight=kt", "predict --total --weight kt"),
        ("predict?total=true&set=c_mac=9&format=json", "predict --total --set c_mac=9 --json"),
        ("predict?total=true&by=fidelity&weight=kt", "predict --total --by fidelity --weight kt"),
        ("predict?total=true&by=mt&format=json", "predict --total --by mt --json"),
        ("explain?where=mt%3E8&set=c_mac=9", "explain --where mt>8 --set c_mac=9 --json"),
    ];
    for (request, command) in cases {
        let command: Vec<_> = command.split(' ').chain(["fits/chip.json", "runs/chip/plans.csv"]).collect();
        assert_eq!(post(request).is(200).body, dir.ok(&command).stdout, "{request}");
    }

    let refusals = [
        ("predict?set=c_mac", "then `=`"),
        ("predict?set=c_mak=1", "nearest is `c_mac`"),
        ("predict?by=mt", "total=true"),
        ("predict?total=true&top=2", "no use"),
        ("predict?total=true&weight=acquires", "so `weight` needs"),
        ("explain?total=true", "unknown field"),
    ];
    refusals.iter().for_each(|(request, cause)| assert_mentions(&post(request).is(400).body, &[cause]));

    let api = service.get("/openapi.json").json();
    for route in ["/v1/cards/{name}/predict", "/v1/cards/{name}/explain"] {
        let parameters = api["paths"][route]["post"]["parameters"].as_array().unwrap();
        let set = parameters.iter().find(|parameter| parameter["name"] == "set").unwrap();
        assert!(set["required"] == false && set["schema"]["items"]["type"] == "string", "{set}");
    }
}
