//! `set`, totals and `explain` over HTTP.

use super::serve;
use crate::workdir::{Workdir, assert_close, assert_mentions, records, repo};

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

#[test]
fn rows_are_joined_to_the_data_sheets_as_they_are_now() {
    let dir = Workdir::new();
    dir.write("runs/lab/calibrate.toml", "model = 'model.toml'\njoin = 'chips.csv'\n");
    let model =
        "name = 'copy'\nmeasured = 't'\npredict = 'bytes / (share * peak)'\n[coefficients]\nshare = { prior = 1 }";
    dir.write("runs/lab/model.toml", model).write("runs/lab/chips.csv", "chip,peak,maker\na,2,x\n");
    dir.write("runs/lab/runs.csv", "chip,bytes,t\na,8,8\na,16,16\na,32,32\na,64,64\n");
    let service = serve(&dir);
    service.current_card("lab");
    let time = |rows: &str| {
        let answer = service.post("/v1/cards/lab/predict?wait=60", rows).is(200);
        records(&answer.body)[0]["predicted"].parse().unwrap()
    };
    assert_close(time("chip,bytes\na,40\n"), 40.0, 1e-6);
    assert_close(time("chip,peak,bytes\nb,8,40\n"), 10.0, 1e-6);

    let batch = "chip,bytes,t\nb,80,20\n";
    assert_mentions(&service.post("/v1/datasets/lab/runs", batch).is(400).body, &["`chip` = `b`"]);
    dir.write("runs/lab/chips.csv", "chip,peak,maker\na,2,x\nb,8,y\n");
    service.post("/v1/datasets/lab/runs", batch).is(201);
    assert_close(time("chip,bytes\nb,40\n"), 10.0, 1e-6);
}
