import { get, getAll, path, post } from "../api.js";
import { h, replace, uniqueId } from "../dom.js";
import { openDraft } from "../drafts.js";
import { experimentName, time } from "../format.js";
import { plainly } from "../messages.js";
import { actionForm, draftNotice } from "../parts/actions.js";
import { NAME_PATTERN, checkField, nameField, textField } from "../parts/fields.js";
import { card, facts, heading, notice } from "../parts/layout.js";
import { listFacts, listOfVersion, outcomeInWords } from "../parts/lists.js";
import { setChooser } from "../parts/set-chooser.js";
import { versionDiff } from "../parts/version-diff.js";
import { caller } from "../session.js";

const TYPING_MILLISECONDS = 300;

export async function publishPage({ reload }, id) {
  const [experiment, results, rankings] = await Promise.all([
    get(path`experiments/${id}`),
    get(path`experiments/${id}/results`),
    getAll("rankings"),
  ]);
  const draft = openDraft(`publish ${id}`);
  const { answers } = draft;
  const chooser = setChooser(results, answers, () => preview.update());
  const preview = livePreview(id, answers);
  await preview.update();

  async function publish(form) {
    const { replaces, suspected_leaks } = await preview.settled();
    // A preview that has only just come may ask for a confirmation.
    if (!form.reportValidity())
      throw new Error(
        "Nothing is published yet. Look at the summary above, and confirm what it asks.",
      );
    const json = {
      experiment: id,
      ...answers.set,
      reason: answers.reason,
      acknowledge: suspected_leaks,
    };
    const headers = {
      "Idempotency-Key": draft.idempotencyKey([answers.name, json]),
      ...(replaces ? { "If-Match": replaces.etag } : { "If-None-Match": "*" }),
    };
    try {
      await post(path`rankings/${answers.name}/versions`, {
        json,
        headers,
        undone: "nothing was published",
      });
    } catch (error) {
      if (error.status === 412) await preview.update();
      throw error;
    }
    location.hash = path`#/rankings/${answers.name}`;
  }

  const ownNames = h(
    "datalist",
    { id: uniqueId() },
    rankings
      .filter(({ project }) => project === caller().project)
      .map(({ name }) => h("option", { value: name })),
  );
  const name = nameField("Ranking name", answers, "name", {
    hint: "An existing name gets a new version.",
    list: ownNames.id,
  });
  name.addEventListener("input", preview.updateSoon);
  const reason = textField("Reason", answers, "reason", {
    hint: "Kept with the version, for whoever asks why later.",
    required: true,
    maxlength: 2000,
  });
  return h(
    "div",
    { class: "medium" },
    heading("Publish a ranking", {
      back: [experimentName(experiment), path`#/experiments/${id}`],
      summary: "Systems that fetch this ranking get the new version at once.",
    }),
    draftNotice(draft, reload),
    !results.recommendation &&
      notice("warn", "This experiment recommends no set. Read its report before you publish one."),
    card(
      null,
      actionForm([chooser, name, ownNames, reason, preview.element], "Publish", publish, { draft }),
    ),
  );
}

/** The service's account of what `answers` would publish and replace. `settled()` gives the one shown. */
function livePreview(experiment, answers) {
  const element = h("div", { class: "preview" });
  let latest, timer;

  async function load() {
    // Until a name is typed, the experiment's id stands in for one.
    const name = new RegExp(`^${NAME_PATTERN}$`).test(answers.name ?? "")
      ? answers.name
      : experiment;
    const reply = await post(path`rankings/${name}/preview`, {
      json: { experiment, ...answers.set },
      undone: "nothing was published",
    });
    const current =
      reply.replaces && (await get(path`rankings/${name}/versions/${reply.replaces.version}`));
    return { ...reply, current };
  }

  function update() {
    timer = clearTimeout(timer);
    const mine = load()
      .catch((error) => ({ error }))
      .then((reply) => {
        if (mine === latest)
          replace(
            element,
            reply.error ? notice("bad", reply.error.message) : describe(reply, answers),
          );
        return reply;
      });
    return (latest = mine);
  }

  function updateSoon() {
    clearTimeout(timer);
    timer = setTimeout(update, TYPING_MILLISECONDS);
  }

  async function settled() {
    if (timer || (await latest).error) update();
    const awaited = latest;
    const reply = await awaited;
    if (timer || awaited !== latest) return settled(); // the form was edited meanwhile
    if (reply.error) throw reply.error;
    return reply;
  }

  return { element, update, updateSoon, settled };
}

function describe({ ranking, suspected_leaks, replaces, current, diff }, answers) {
  const { recommended, warnings } = ranking.evidence;
  const leaks = suspected_leaks.map((feature) =>
    warnings.find((warning) => warning.code === "suspected_leak" && warning.feature === feature),
  );
  return [
    h("h2", {}, recommended ? "The recommended set" : "Not the recommended set"),
    replaces
      ? [
          replacement(replaces, current, ranking, answers),
          versionDiff(diff, current, ranking, [`Version ${replaces.version}`, "The new version"]),
        ]
      : facts(listFacts(listOfVersion(ranking))),
    leaks.map(({ feature, message }) =>
      notice(
        "warn",
        h("p", {}, h("strong", {}, "Suspected leak. "), plainly(message)),
        checkField(
          `I confirm that ${feature} is known before the outcome.`,
          answers,
          "acknowledged",
          feature,
          { required: true },
        ),
      ),
    ),
  ];
}

// The tick belongs to the ETag, so it lapses if a colleague changes the ranking meanwhile.
function replacement(
  { name, version, etag, withdrawn, published_at, published_by, reason },
  current,
  next,
  answers,
) {
  const isOtherOutcome =
    outcomeInWords(listOfVersion(current)) !== outcomeInWords(listOfVersion(next));
  return notice(
    isOtherOutcome ? "bad" : "warn",
    h(
      "p",
      {},
      h(
        "strong",
        {},
        withdrawn
          ? `${name} was withdrawn, and this serves it again. `
          : `This replaces version ${version} of ${name}. `,
      ),
      `${published_by} published version ${version} on ${time(published_at)}: “${reason}”`,
    ),
    isOtherOutcome &&
      h(
        "p",
        {},
        h("strong", {}, "It predicts another outcome. "),
        "You may want a new name instead.",
      ),
    checkField(`Replace version ${version}`, answers, "replacing", etag, { required: true }),
  );
}
