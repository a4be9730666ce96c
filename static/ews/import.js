// A wide table has more columns than a request may have fields, so only changed ones are sent.
document.getElementById("choices")?.addEventListener("formdata", ({ target, formData }) => {
  for (const select of target.querySelectorAll("[data-proposed]")) {
    if (select.value === select.dataset.proposed) formData.delete(select.name);
  }
});
