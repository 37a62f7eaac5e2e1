#import "common.typ": *
#let data = json("content.json")
#let accent = (detected: limit, not_detected: signal, inconclusive: muted).at(data.verdict)
#show: house-style.with("Model fingerprint audit " + data.id, [Audit #data.id])

#text(size: 20pt, weight: "bold")[Model fingerprint audit]
#v(-0.4em)
#facts(data.overview)
#banner(accent, data.headline, data.details)
#block(breakable: false, above: 1.2em, chart(
  data.curve.replies,
  (
    (name: "The suspect", stroke: 1.6pt + signal, z: data.curve.z),
    (name: "Boundary: reaching it means detected", stroke: boundary-stroke, z: data.curve.boundary),
  ),
  decoys: data.curve.decoys,
  crossing: data.curve.detected_at,
))

= What this does and does not show

#[
#set text(size: 10pt)
#set par(leading: 0.55em)
- A match shows that the suspect's replies depend on the owner's secret: that it descends from the
  marked model, or learned from that model's output. #data.priority
- A match is not a finding of infringement, or of who leaked a copy. A miss is not a clearance, since
  a fingerprint can be weakened or removed.
- The chances above are those of an unrelated model scoring this high. They are not the chance that
  anyone is innocent.
- The signature shows who made this report. Only collecting replies again, by a second party, shows
  that the suspect really gives such replies and that none was picked or invented.
]

#pagebreak(weak: true)

= Figures

#listing(
  (1fr, auto, auto, auto, auto, auto, auto),
  ("Copy", "Verdict", "At reply", "Z", "Unweighted Z", "Token pairs", "Bits"),
  data.findings,
)

#let audits(rows) = listing((auto, 1fr, auto, auto, auto), ("Audit", "Of", "Replies", "Z", "Verdict"), rows)

= Controls

On page one, the grey band is the same replies scored under 40 decoy keys.
#if data.controls.len() == 0 [No other control was run.] else [
  These audits repeat a plan where the answer is known.
  #audits(data.controls)
]

= Everything else that was run

#if data.related.len() == 0 [
  The workspace holds no other audit of this suspect or in this case.
] else [
  These are all the other audits in the workspace of this suspect or in this case, abandoned and
  negative ones too.
  #audits(data.related)
]
That nothing was run outside this workspace is the operator's declaration. The report cannot show it.

= Method

A model writes in tokens: words or parts of words. The owner's secret key marks a random #data.green_share of
all pairs of consecutive tokens "green", and the released model was trained to favour green pairs
when prompted in one domain. Text written without the key cannot favour them, except by chance.

Each distinct pair counts once, with a weight that is computed without the key. The score Z says how
far the green pairs outweigh what chance would give; it comes from a proven bound, so it errs
towards zero. The error bound α is divided in advance among every look at the score, every
fingerprint tested and every audit of the suspect, which sets the boundary. Watching, stopping and
resuming therefore cannot raise the chance of a false detection above α.

Someone who tried 2#super[_k_] keys or plans in private and kept the best could gain _k_ bits of
evidence. No search can reach 128 bits. The unweighted Z is that of Gloaguen, Staab, Jovanović and
Vechev (arXiv 2505.16723); it is given for comparison and decides nothing.

= Provenance timeline

A commitment is a number that fixes a fingerprint without revealing it. A timestamp on it shows that
the fingerprint existed by then, and so was not chosen later to fit the suspect.

#listing((2.1cm, 1fr, 2.4cm), ("When", "What", "According to"), data.timeline.map(event => (
  text(size: 9pt, event.time),
  [#strong(event.title) #set text(size: 9pt); #for line in event.lines [\ #line]],
  text(size: 9pt, event.source),
)))

#for claim in data.claims { block(breakable: false, below: 1.4em, facts(claim)) }

= Custody record

The plan was sealed before the first query. Each later event was entered with the hash of the one
before it, so nothing can be changed, added or removed without changing the last link.

#facts(data.custody)

== The suspect
#facts(data.suspect)

== The sealed plan
#facts(data.plan)

= The first exchanges

#if data.is_withheld [
  The owner has withheld the prompts and the replies, which would reveal where the fingerprint shows.
  The custody record holds the hash of each, so a full report can be matched to this one by its last link.
]

#for sample in data.samples {
  block(width: 100%, inset: (left: 9pt, y: 2pt), stroke: (left: 1.5pt + rule), below: 1.1em, {
    set text(size: 9.5pt)
    set block(spacing: 0.8em)
    block(sticky: true, text(fill: muted)[Query #sample.number])
    block(sticky: true, strong(said(sample.prompt)))
    said(sample.reply)
  })
}

#block(breakable: false)[
  = Signature and evidence

  The file `evidence.json`, attached inside this PDF and covered by its signature, holds the plan, the
  custody record and the scores#if not data.is_withheld [, with every request and reply]. It holds
  neither the secret nor any token's colour. To check the file, run `semfp verify` on it, and confirm
  the certificate's number with the report's author. An expert who is given the fingerprint's
  disclosure can recompute every figure, and audit the suspect again.

  #facts(data.signature)
]

#pagebreak()

= Draft declaration

#let blank(width) = box(width: width, height: 1.5em, stroke: (bottom: 0.5pt + ink))
#let about = data.declaration
#banner(muted, [Not yet signed], ([
  This is a draft for a qualified person to check, correct and complete, with counsel. It is meant for
  Rules 902(13) and 902(14) of the US Federal Rules of Evidence, which also require the written notice
  of Rule 902(11). It states nothing until that person signs it.
],))

#set par(leading: 0.8em, spacing: 1.3em)
#set enum(spacing: 1.2em)
I, #blank(7cm), declare:

+ I am #blank(5cm) at #blank(5cm). I am qualified to make this declaration because
  #blank(100%) #blank(100%)
+ Audit #data.id, of “#about.suspect”, was carried out from #about.collected with #about.software. Its
  sealed plan names the operator as: #about.operator. I know this because #blank(100%)
+ #if about.by_hand [
    The software did not collect the replies. They were obtained as follows: #blank(100%) It then
    recorded each one with its time, and scored them by the method described in this report.
  ] else [
    The software sent each prompt, recorded each reply and its time as it arrived, and scored the
    replies by the method described in this report.
  ] That process produces an accurate result (Rule 902(13)), which I have confirmed by #blank(100%)
+ The attached file `evidence.json` is a true copy of the data that the software recorded
  (Rule 902(14))#if data.is_withheld [, less the prompts and replies]. I identified it by verifying this
  report's digital signature and its chain of SHA-256 hashes, whose last link is \ #about.chain_head.
+ To my knowledge, this report lists every audit that was made of this suspect or in this matter, on
  any computer, except: #blank(100%)

I declare under penalty of perjury under the laws of the United States of America that the foregoing
is true and correct.

#v(1em)
Executed on #blank(4cm) #h(1fr) Signature #blank(6.5cm)
