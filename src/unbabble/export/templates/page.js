// Each version of an excerpt is an <audio> of its own. Switching hands the position from one to the next.
function player(track) {
  const play = track.querySelector(".play");
  const excerpts = [...track.querySelectorAll(".excerpt")];
  const chosen = (group) => track.querySelector(`.${group} :checked`)?.value;
  let excerpt, audio;

  function select() {
    const [earlier, place, playing] = [excerpt, audio?.currentTime, audio && !audio.paused];
    audio?.pause();
    excerpt = excerpts[chosen("places") ?? 0];
    audio = excerpt.querySelector(`audio[data-version="${chosen("versions")}"]`);
    for (const each of excerpts) each.hidden = each !== excerpt;
    if (earlier) seek(excerpt === earlier ? place : 0);
    if (playing) start();
  }

  function start() {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    // A quick second switch pauses a version before it has started, which is no error.
    audio.play().catch((error) => error.name === "AbortError" || console.error(error));
  }

  function seek(seconds) {
    audio.currentTime = seconds;
    draw();
  }

  function draw() {
    const slider = excerpt.querySelector(".seek");
    slider.value = audio.currentTime;
    excerpt.style.setProperty("--played", `${(100 * slider.value) / slider.max}%`);
    play.setAttribute("aria-pressed", !audio.paused);
  }

  function follow({ target }) {
    draw();
    if (!target.paused) requestAnimationFrame(() => follow({ target }));
  }

  play.addEventListener("click", () => (audio.paused ? start() : audio.pause()));
  track.querySelector(".controls").addEventListener("change", select);
  track.addEventListener("play", follow, true);
  for (const stage of track.querySelectorAll(".stage")) {
    const slider = stage.querySelector(".seek"); // For the keyboard. A finger must be able to scroll over the pictures.
    slider.addEventListener("input", () => seek(slider.valueAsNumber));
    stage.addEventListener("click", ({ clientX }) => {
      const { left, width } = stage.getBoundingClientRect();
      seek(((clientX - left) / width) * slider.max);
    });
  }
  select();
}

document.body.classList.add("scripted");
document.querySelectorAll(".track").forEach(player);
