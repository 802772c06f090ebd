// Draws the charts that apps/learning/charts.py describes.
{
  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
  const colours = [css("--brand"), "#b35c00", "#6b4fa0", css("--good")];
  const dashes = [[], [8, 3], [2, 2], [10, 3, 2, 3]];
  const xy = (points, at = 1) => points.map((point) => ({ x: point[0], y: point[at] }));
  const line = { showLine: true, radius: 0, hitRadius: 6, pointStyle: "line" };

  // Each style gives Chart.js its datasets. One without a label stays out of the legend.
  const styles = {
    line: ({ label, points }, colour, n) => [{ ...line, label, data: xy(points), borderColor: colour, borderDash: dashes[n % 4] }],
    guide: ({ label, points }) => [{ ...line, label, data: xy(points), borderColor: css("--muted"), borderDash: [5, 4], borderWidth: 1.5 }],
    points: ({ label, points }, colour) => [{ label, data: xy(points), backgroundColor: `${colour}55`, borderWidth: 0, radius: 2.5 }],
    dots: ({ label, points }, colour) => [{ label, data: xy(points), backgroundColor: colour, radius: 5 }],
    mark: ({ label, points }) => [{ label, data: xy(points), backgroundColor: css("--good"), pointStyle: "rectRot", radius: 9, order: -1 }],
    band: (one, colour, n) => [
      ...styles.line(one, colour, n),
      { ...line, data: xy(one.points, 2), borderWidth: 0 },
      { ...line, label: one.band ?? "80% range", data: xy(one.points, 3), borderWidth: 0, fill: "-1", backgroundColor: `${colour}26`, pointStyle: "rect" },
    ],
    ranges: ({ label, points }, colour) => [
      { label, data: xy(points), backgroundColor: colour, radius: 4 },
      { ...line, data: points.flatMap(([x, , low, high]) => [{ x, y: low }, { x, y: high }, { x, y: null }]), borderColor: colour, borderWidth: 1 },
    ],
  };

  // Chart.js gives an axis at most half the width, and cuts off what is longer.
  function wrappedLabel(value) {
    const fits = (text) => this.ctx.measureText(text).width < this.chart.width / 2 - 24;
    this.ctx.font = `${Chart.defaults.font.size}px ${Chart.defaults.font.family}`;
    const lines = [];
    for (const word of this.getLabelForValue(value).split(" ")) {
      if (lines.length && fits(`${lines.at(-1)} ${word}`)) lines.push(`${lines.pop()} ${word}`);
      else lines.push(word);
    }
    return lines;
  }

  const axis = (text, min, max) => ({ min, max, title: { display: true, text } });
  const kinds = {
    plot: (chart) => ({
      type: "scatter",
      data: { datasets: chart.series.flatMap((one, n) => styles[one.style](one, colours[n % 4], n)) },
      options: {
        scales: {
          x: { ...axis(chart.x, chart.x_min, chart.x_max), ...(typeof chart.series[0].points[0]?.[0] === "string" && { type: "category", offset: true }) },
          y: axis(chart.y, chart.y_min, chart.y_max),
        },
      },
    }),
    bars: (chart) => ({
      type: "bar",
      data: {
        labels: chart.labels,
        datasets: chart.groups.map(({ label, values }, n) => ({ label, data: values, backgroundColor: n ? "#a9b6bb" : colours[0], skipNull: true })),
      },
      options: { indexAxis: "y", scales: { x: axis(chart.x), y: { ticks: { autoSkip: false, callback: wrappedLabel }, grid: { display: false } } } },
    }),
  };

  function draw(holder) {
    const chart = JSON.parse(holder.querySelector("script").textContent);
    if (chart.kind === "bars") holder.style.height = `calc(5.5rem + ${chart.labels.length} * var(--bar-height))`;
    const config = kinds[chart.kind](chart);
    if (chart.x_is_year) config.options.scales.x.ticks = { precision: 0, format: { useGrouping: false } };
    const legend = { position: "bottom", labels: { usePointStyle: true, filter: (item) => item.text } };
    Object.assign(config.options, { animation: false, maintainAspectRatio: false, plugins: { legend } });
    if (!Chart.getChart(holder.querySelector("canvas"))) new Chart(holder.querySelector("canvas"), config);
  }

  Chart.defaults.color = css("--ink");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const drawAll = () => document.querySelectorAll("[data-chart]").forEach(draw);
  drawAll();
  document.addEventListener("htmx:afterSettle", drawAll);
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.matches?.("canvas") && Chart.getChart(target)?.destroy());
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => Object.values(Chart.instances).forEach((chart) => chart.resize()));
  }
}
