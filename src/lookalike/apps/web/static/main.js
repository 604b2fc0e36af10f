// The entry point of every page. The server renders the pages; these modules add their behavior.

import { initializeForms } from "./forms.js";
import { resumeJobs } from "./jobs.js";
import { initializeProfileTable } from "./profile-table.js";
import { initializeUpload } from "./uploads.js";

const uploadForm = document.getElementById("upload");
const filterForm = document.getElementById("profile-filter");

initializeForms();
resumeJobs();
if (uploadForm) initializeUpload(uploadForm);
if (filterForm) initializeProfileTable(filterForm);
