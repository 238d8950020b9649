// Draws each dashboard of the page from its specification. Proof knows this script by its digest.
"use strict";
for (const section of document.querySelectorAll("section[data-dashboard]")) {
  const { given, values, units, words, colours } = JSON.parse(section.dataset.dashboard);
  const every = given.rows.map((_, at) => at);
  const label = (row, column) => given.rows[row][column] || words.blank;
  // In the order of the whole table, so that a filter moves nothing. Numbers and ISO dates have their own order.
  function distinct(column) {
    const names = [...new Set(every.map((row) => label(row, column)))];
    if (names.every((name) => Number.isFinite(+name))) return names.sort((a, b) => a - b);
    return names.every((name) => /^\d{4}-\d\d/.test(name)) ? names.sort() : names;
  }
  const colour = (at) => "#" + colours.series[at % colours.series.length];
  const tone = (change, view) => (change < 0 === view.down ? "good" : "bad");
  // Plotly reads tags in any text that it is given.
  const inert = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
  const make = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  function grouped(rows, column) {
    const groups = new Map();
    for (const row of rows) {
      const key = label(row, column);
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(row);
    }
    return groups;
  }

  function value(measure, rows) {
    const [top, bottom = 1] = measure.terms.map(({ how, column }) => {
      if (how === "count") return rows.length;
      const found = rows.map((row) => values[column][row]).filter((each) => each !== null);
      return found.length ? found.reduce((a, b) => a + b) / (how === "mean" ? found.length : 1) : null;
    });
    return top === null || !bottom ? null : (top / bottom) * (measure.percent ? 100 : 1);
  }

  function written(number, [decimals, prefix, suffix], signed) {
    if (number === null) return "–";
    const places = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    const digits = Number(Math.abs(number).toPrecision(15)).toLocaleString("en-US", places);
    const sign = !/[1-9]/.test(digits) ? "" : number < 0 ? "-" : signed ? "+" : "";
    return sign + prefix + digits + suffix;
  }

  function fill(tile, view, [unit], rows) {
    const [now, before = null] = view.measures.map((measure) => value(measure, rows));
    const [, figure, note] = tile.children;
    figure.textContent = written(now, unit);
    note.textContent = note.className = "";
    if (now === null || before === null) return;
    const change =
      unit[2] === "%" ? written(now - before, [1, "", words.points], true)
      : before > 0 ? written(((now - before) / before) * 100, [1, "", "%"], true)
      : written(now - before, unit, true);
    note.textContent = `${change} ${words.against} ${view.measures[1].name}`;
    if (/^[-+]/.test(change)) note.className = tone(now - before, view);
  }

  // Each series has a name, a unit, a colour and a number for each group.
  function seriesOf(view, own, groups) {
    const over = (measure) => groups.map((group) => value(measure, group));
    if (view.by.length > 1) {
      const order = distinct(view.by[1]);
      const parts = groups.map((group) => grouped(group, view.by[1]));
      return order.filter((name) => parts.some((part) => part.has(name))).map((name) => ({
        name, unit: own[0], colour: colour(order.indexOf(name)),
        numbers: parts.map((part) => (part.has(name) ? value(view.measures[0], part.get(name)) : null)),
      }));
    }
    const all = view.measures.map((m, at) => ({ name: m.name, unit: own[at], colour: colour(at), numbers: over(m) }));
    if (!["variance", "waterfall"].includes(view.kind) || all.length < 2) return all;
    // In a sum, what one side lacks counts as nothing. A ratio that is missing is unknown.
    const sums = view.measures.every(({ terms }) => terms.length === 1 && terms[0].how !== "mean");
    const numbers = all[0].numbers.map((now, at) => {
      const before = all[1].numbers[at];
      return sums || (now !== null && before !== null) ? now - before : null;
    });
    const unit = own[0][2] === "%" ? [1, "", words.points] : own[0];
    return [{ name: `${all[0].name} ${words.against} ${all[1].name}`, unit, numbers }];
  }

  const levelsOf = (steps, level = 0) => steps.slice(0, -1).map((step) => (level += step));

  // As `cut` in waterfall.py: steps that would be slivers get an axis that is cut, and says so.
  function cutAt(steps) {
    const low = Math.min(...levelsOf(steps));
    const span = Math.max(...levelsOf(steps)) - low;
    const step = 10 ** Math.floor(Math.log10(span));
    return span > 0 && 4 * span < low ? Math.floor((low - span) / step) * step : 0;
  }

  function draw(plot, view, own, rows) {
    const groups = grouped(rows, view.by[0]);
    // A period with no rows stays on a line's axis, as a gap.
    const keys = distinct(view.by[0]).filter((key) => groups.has(key) || ["line", "combo"].includes(view.kind));
    if (["barh", "pie"].includes(view.kind)) {
      const sizes = new Map(keys.map((key) => [key, value(view.measures[0], groups.get(key))]));
      keys.sort((a, b) => sizes.get(b) - sizes.get(a));
    }
    const series = seriesOf(view, own, keys.map((key) => groups.get(key) ?? []));
    const negative = series.some((each) => each.numbers.some((number) => number < 0));
    const kind = view.kind === "pie" && negative ? "bar" : view.kind;
    const signed = kind === "variance" || kind === "waterfall";
    const across = kind === "barh";
    let names = keys;
    plot.keys = keys;
    if (kind === "waterfall") {
      const [now, before] = view.measures;
      names = [before.name, ...keys, now.name];
      plot.keys = [null, ...keys, null];
      series[0].numbers = [value(before, rows) ?? 0, ...series[0].numbers, value(now, rows) ?? 0];
    }
    const places = names.map((_, at) => at);
    const total = (at) => kind === "waterfall" && (at === 0 || at === names.length - 1);
    const longest = Math.max(1, ...series.map((each) => each.numbers.reduce((most, n) => Math.max(most, written(n, each.unit, signed).length), 0)));
    const start = kind === "waterfall" ? cutAt(series[0].numbers) : 0;
    const fitting = Math.min(12, (plot.clientWidth - (start ? 40 : 16)) / (names.length * series.length * longest * 0.6));
    const labelled = across || (kind !== "stacked" && kind !== "combo" && fitting >= 8);
    const second = kind === "combo" && series.at(-1).unit.join() !== series[0].unit.join();
    const traces = series.map((each, number) => {
      const text = each.numbers.map((n, at) => inert(written(n, each.unit, signed && !total(at))));
      const hovertext = names.map((name, at) => `${inert(name)}<br>${total(at) ? "" : inert(each.name) + ": "}<b>${text[at]}</b>`);
      const trace = { name: inert(each.name), hovertext, hoverinfo: "text", x: places, y: each.numbers, cliponaxis: false };
      if (kind === "pie") {
        const order = distinct(view.by[0]);
        const marker = { colors: keys.map((key) => colour(order.indexOf(key))), line: { color: "#fff", width: 2 } };
        const slices = { labels: names.map(inert), values: each.numbers, sort: false, direction: "clockwise" };
        return { type: "pie", hole: 0.55, hovertext, hoverinfo: "text", texttemplate: "%{percent:.1%}", marker, ...slices };
      }
      if (kind === "line" || (kind === "combo" && number === series.length - 1)) {
        const look = { line: { color: each.colour, width: 2.5 }, marker: { size: 7 }, yaxis: second ? "y2" : "y" };
        return { ...trace, type: "scatter", mode: names.length > 40 ? "lines" : "lines+markers", ...look };
      }
      Object.assign(trace, { text, textposition: labelled ? "outside" : "none", constraintext: "none", textangle: 0, textfont: { size: across ? 12 : Math.max(fitting, 8) } });
      if (kind === "waterfall") {
        const paint = (color) => ({ marker: { color } });
        return {
          ...trace, type: "waterfall", measure: places.map((at) => (total(at) ? "absolute" : "relative")),
          increasing: paint("#" + colours[tone(1, view)]), decreasing: paint("#" + colours[tone(-1, view)]),
          totals: paint(colour(0)), connector: { line: { color: "#" + colours.rule, width: 1 } },
        };
      }
      const color = signed ? each.numbers.map((n) => "#" + colours[tone(n, view)]) : each.colour;
      return { ...trace, type: "bar", marker: { color }, ...(across && { orientation: "h", x: each.numbers, y: places }) };
    });
    const step = across ? 1 : Math.ceil(names.length / (plot.clientWidth / 34));
    const ticks = places.filter((at) => at % step === 0);
    const cut = (name) => ([...name].length > 18 ? [...name].slice(0, 17).join("") + "…" : name);
    const axis = { fixedrange: true, automargin: true };
    const labels = {
      ...axis, tickvals: ticks, ticktext: ticks.map((at) => inert(cut(names[at]))), showgrid: false, zeroline: false,
      range: across ? [names.length - 0.5, -0.5] : [-0.5, names.length - 0.5], ticklabelstandoff: 6,
    };
    const scale = ([, tickprefix, ticksuffix]) => ({
      ...axis, rangemode: "tozero", tickprefix, ticksuffix, tickformat: ",~f", gridcolor: "#E6EAF0", zerolinecolor: "#" + colours.rule,
    });
    const bare = labelled && kind !== "line" && { showticklabels: false, showgrid: false };
    const amounts = { ...scale(series[0]?.unit ?? own[0]), ...bare };
    if (start) {
      const top = Math.max(...levelsOf(series[0].numbers));
      const text = words.cut + written(start, series[0].unit);
      Object.assign(amounts, { range: [start, top + 0.1 * (top - start)], title: { text, standoff: 8, font: { size: 12 } } });
    }
    const title = (each) => ({ title: { text: inert(each.name), font: { color: each.colour, size: 12 } } });
    const note = !rows.length ? words.none : kind !== view.kind ? words.negative : "";
    Plotly.react(plot, rows.length ? traces : [], {
      width: plot.clientWidth, height: across ? Math.max(300, 22 * names.length * series.length + 60) : 300,
      margin: { l: 8, r: across ? 40 : 8, t: 24, b: 28 },
      font: { family: getComputedStyle(plot).fontFamily, size: 12, color: "#" + colours.ink },
      barmode: kind === "stacked" ? "relative" : "group", bargap: 0.35, dragmode: false, hovermode: "closest",
      hoverlabel: { bgcolor: "#fff", bordercolor: "#" + colours.rule, font: { color: "#" + colours.ink } },
      showlegend: kind === "pie" || series.length > 1 || view.by.length > 1,
      legend: { orientation: "h", x: 0.5, xanchor: "center", yref: "container", y: 0, yanchor: "bottom", traceorder: "normal" },
      xaxis: { ...(across ? amounts : labels), visible: rows.length > 0 },
      yaxis: { ...(across ? labels : amounts), ...(second && title(series[0])), visible: rows.length > 0 },
      ...(second && { yaxis2: { ...scale(series.at(-1).unit), ...title(series.at(-1)), overlaying: "y", side: "right", showgrid: false, tickmode: "auto" } }),
      annotations: note ? [{ text: note, showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 1, yanchor: "bottom" }] : [],
    }, { displayModeBar: false });
  }

  const filters = given.filters.map((column) => {
    const options = distinct(column).map((name) => new Option(name, name));
    return { column, select: make("select", { onchange: update }, new Option(words.all, ""), ...options) };
  });
  const reset = make("button", { type: "button", textContent: words.reset });
  reset.onclick = () => {
    for (const { select } of filters) select.value = "";
    update();
  };
  const controls = filters.map(({ column, select }) => make("label", {}, make("span", {}, given.columns[column]), select));
  if (filters.length) section.querySelector(".filters").append(...controls, reset);

  function update() {
    const chosen = filters.filter(({ select }) => select.value);
    const rows = every.filter((row) => chosen.every(({ column, select }) => label(row, column) === select.value));
    const [tiles, plots] = [".tile", ".plot"].map((kind) => [...section.querySelectorAll(kind)]);
    given.views.forEach((view, at) => (view.kind === "kpi" ? fill(tiles.shift(), view, units[at], rows) : draw(plots.shift(), view, units[at], rows)));
    const kept = new Set(rows);
    section.querySelectorAll("tbody tr").forEach((line, at) => (line.hidden = !kept.has(at)));
    reset.disabled = !chosen.length;
  }

  update();
  const plots = section.querySelectorAll(".plot");
  given.views.filter((view) => view.kind !== "kpi").forEach((view, at) => {
    const filter = filters.find(({ column }) => column === view.by[0]);
    plots[at].on("plotly_click", ({ points: [point] }) => {
      const key = plots[at].keys[point.pointNumber];
      // On a touch screen a tap is how the tooltip is asked for.
      if (!filter || !key || matchMedia("(pointer: coarse)").matches) return;
      filter.select.value = filter.select.value === key ? "" : key;
      update();
    });
  });
  let width = section.clientWidth;
  new ResizeObserver(() => {
    if (width !== (width = section.clientWidth)) update();
  }).observe(section);
}
