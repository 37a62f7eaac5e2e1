"""Three recipients' real models, and a merge of two, each tested against all three copies."""

from bench import COPIES, Bench, print_row

from semfp.suspects.local.gguf_file import GgufFile


def main():
    bench = Bench(__doc__)
    for copy in COPIES:
        bench.embedding_seconds(copy)
    print_row("Suspect", "Replies", *(f"Copy {copy}" for copy in COPIES))
    for model in (*COPIES, bench.averaged("a", "b")):
        suspect = GgufFile(bench.gguf(model, "Q5_0"))
        settings = {"all_copies": True, "until": "verdict", "max_queries": 300}
        standing = bench.audit(f"attribution of {model}", suspect, "a", **settings)
        findings = (
            f"{each.verdict} {each.detected_at or ''} (Z {each.score.z:.1f})"
            for each in standing.findings
        )
        print_row(model, standing.queries, *findings)


if __name__ == "__main__":
    main()
