/** The page's files, routes and search, and the API's description. */
@NullMarked
package io.gpuplace.coordinator.web;

import org.jspecify.annotations.NullMarked;
