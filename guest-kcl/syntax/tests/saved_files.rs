//! Files as people save them give the clean file's tree, or a message that names the cause.

use kcl_syntax::parse_module;

const SAMPLE: &str = include_str!("sample.k");

/// The tree without its spans.
fn shape(text: &str) -> String {
    let tree = format!("{:?}", parse_module(0, text.as_bytes(), Default::default()).unwrap());
    let mut pieces = tree.split("Span {");
    let first = pieces.next().into_iter();
    first.chain(pieces.map(|piece| piece.split_once('}').unwrap().1)).collect()
}

#[test]
fn every_mix_of_habits_gives_the_same_tree() {
    let habits: [fn(&str) -> String; 5] = [
        |text| text.replace("    ", "\t"),
        |text| text.replace("\n\n", "\n  \n \t# comment\n"),
        |text| text.trim_end().to_owned(),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
    ];
    for mix in 0..1 << habits.len() {
        let chosen = habits.iter().enumerate().filter(|(index, _)| mix >> index & 1 == 1);
        let text = chosen.fold(SAMPLE.to_owned(), |text, (_, habit)| habit(&text));
        assert_eq!(shape(&text), shape(SAMPLE), "habits {mix:05b}");
    }
}

#[test]
fn a_span_counts_the_byte_order_mark() {
    let module = parse_module(3, "\u{feff}a = 1".as_bytes(), Default::default()).unwrap();
    let span = module.statements[0].span;
    assert_eq!((span.file, span.start, span.end), (3, 3, 8));
}

#[test]
fn utf_16_is_named() {
    for text in ["\u{feff}a = 1", "a = 1"] {
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(encode).collect();
            let error = parse_module(0, &bytes, Default::default()).unwrap_err();
            assert_eq!(error.message, "expected UTF-8 text, found UTF-16; save the file as UTF-8");
        }
    }
}

#[test]
fn carriage_returns_alone_are_named() {
    let error = parse_module(0, SAMPLE.replace('\n', "\r").as_bytes(), Default::default()).unwrap_err();
    assert_eq!(error.message, "expected lines that end in LF or CRLF, found CR alone");
}

#[test]
fn latin_1_is_refused_at_its_first_accent() {
    let error = parse_module(0, b"a = \"caf\xe9\"", Default::default()).unwrap_err();
    assert_eq!(error.message, "expected UTF-8 text, found the byte 0xe9; save the file as UTF-8");
    assert_eq!(error.place.unwrap().span.start, 8);
}

#[test]
fn a_damaged_file_parses_or_gives_a_place_inside_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..5_000 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        let (start, from) = (random.usize(..bytes.len() - 8), random.usize(..bytes.len() - 8));
        let patch = bytes[from..from + random.usize(..8)].to_vec();
        bytes.splice(start..start + random.usize(..8), patch);
        if let Err(error) = parse_module(0, &bytes, Default::default()) {
            let span = error.place.unwrap().span;
            assert!(span.start <= span.end && span.end as usize <= bytes.len(), "{error} at {span:?}");
            refused += 1;
        }
    }
    assert!((1_000..4_500).contains(&refused), "{refused} were refused");
}
